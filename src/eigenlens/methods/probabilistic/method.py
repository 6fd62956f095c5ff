"""Probabilistic PCA in `analyze`."""

from dataclasses import replace
from functools import partial

import numpy as np

from eigenlens.core import gaussian
from eigenlens.core.blocks import Floats
from eigenlens.core.projection import by_blocks
from eigenlens.messages import marked
from eigenlens.methods.in_memory import embed, in_memory, model_of
from eigenlens.methods.interface import Embedding, Loadings, Method, MethodParams
from eigenlens.methods.probabilistic.fit import LatentModel, fit_latent
from eigenlens.methods.probabilistic.report import describe
from eigenlens.methods.probabilistic.result import LatentResult, assess
from eigenlens.methods.report import standard_report
from eigenlens.persist.model import score_names
from eigenlens.table.table import Table


def _fit(table: Table, params: MethodParams) -> Embedding[LatentResult]:
    fit = fit_latent(
        table.values,
        params.share_or_count,
        scale=params.scale,
        max_components=params.max_components,
    )
    model = model_of("ProbabilisticPCA", fit, table, scale=params.scale)
    return replace(
        embed(assess(fit, table.values), model, table),
        shares=fit.axes.ratios,
        loadings=Loadings(fit.factors, params.labels(table)),
        extra_columns=partial(_uncertainty, fit),
    )


def _uncertainty(fit: LatentModel, table: Table) -> dict[str, np.ndarray]:
    """Each score's standard deviation, and each row's log-likelihood."""

    def variances(block: Floats) -> Floats:
        return fit.covariances(block).diagonal(axis1=1, axis2=2)

    deviations = np.sqrt(by_blocks(variances, table.values))
    columns = {f"{name}_sd": deviations[:, i] for i, name in enumerate(score_names(fit.k))}
    return columns | {"log_likelihood": gaussian.log_likelihood(fit.axes, table.values)}


PROBABILISTIC = Method(
    marked("Probabilistic principal component analysis"), in_memory(_fit), standard_report(describe)
)
