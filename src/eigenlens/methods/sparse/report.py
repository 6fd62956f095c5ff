"""The report of sparse PCA."""

import numpy as np

from eigenlens.messages import marked, setting, tr, trn
from eigenlens.methods.interface import Embedding
from eigenlens.methods.report import RESULT, MethodReport
from eigenlens.methods.sparse.fit import SparseFit
from eigenlens.report.grid import percent
from eigenlens.report.page import Fact, Finding
from eigenlens.report.plots.view import View


def describe(embedding: Embedding[SparseFit], view: View) -> MethodReport:
    """How few variables the components use, and what that costs against plain PCA."""
    fit = embedding.result
    counts = np.count_nonzero(fit.components, axis=1)
    n_used = int(fit.components.any(axis=0).sum())
    plain = 1 - fit.principal.unexplained
    headline = trn(
        "{n} sparse component holds {share} of the variance, where plain PCA holds {plain}.",
        "{n} sparse components hold {share} of the variance, where plain PCA holds {plain}.",
        fit.k,
        share=percent(float(fit.ratios.sum())),
        plain=percent(plain),
    )
    detail = tr(
        "Of the {n_columns:,} variables, {n_used:,} are used, and no component uses more than "
        "{most:,}. {n_nonzero} sets that number.",
        n_columns=fit.components.shape[1],
        n_used=n_used,
        most=counts.max(),
        n_nonzero=setting("n_nonzero"),
    )
    return MethodReport(
        about=tr(
            "Each component is a weighted sum of a few variables, and the other weights are "
            "exactly zero. That gives up some variance for components that can be named."
        ),
        findings=[Finding(headline, detail, section=RESULT)],
        facts=[Fact(f"{n_used:,}", trn("variable used", "variables used", n_used))],
        json={
            "sparse": {
                "n_nonzero": counts.tolist(),
                "objective": fit.objective,
                "pca_variance_ratio": plain,
            }
        },
        loadings_caption=tr("The weights of each component, at unit length."),
        share_caption=marked(
            "Sparse scores are correlated, so each share is what a component adds to those before "
            "it."
        ),
    )
