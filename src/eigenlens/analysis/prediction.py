"""The predictor of an analysis."""

from dataclasses import replace
from functools import partial

from eigenlens.analysis.settings import AnalysisSettings
from eigenlens.diagnostics.sample import DiagnosticSample, diagnostic_sample
from eigenlens.errors import InputError
from eigenlens.io.options import ReadOptions
from eigenlens.io.read import open_table
from eigenlens.methods.interface import Dataset, Embedding
from eigenlens.persist.model import Model
from eigenlens.preprocess.tables import raw_stream, treatments_of
from eigenlens.table.table import Table
from eigenlens.tasks.predict.design import Basis
from eigenlens.tasks.predict.result import Predictor
from eigenlens.tasks.predict.settings import PredictorSettings
from eigenlens.tasks.predict.training import fit_predictor


def predict_target(
    data: Dataset, settings: AnalysisSettings, embedding: Embedding[object], rows: DiagnosticSample
) -> Predictor:
    """Predict the target as `--model` asks.

    With PCA, or a map that cannot place new rows, the predictor finds components of its own. With
    any other method it takes that method's scores, and fits the method again in every fold.
    """
    params, treatments = settings.params, treatments_of(data.stream)
    given_count = settings.model == "pls" and isinstance(params.n_components, int)
    wanted = PredictorSettings(
        model=settings.model,
        n_components=params.n_components if given_count else None,
        max_components=params.max_components,
        metric=params.metric,
        scale=settings.scaled,
        lags=settings.lags,
        target_delay=settings.target_delay,
        group=params.group,
        ordered=params.ordered,
    )
    basis = Basis(treatments, embedding.model)
    if embedding.model is not None and embedding.plain_pca is None:
        basis = replace(
            basis,
            refit=partial(_refit, settings, len(embedding.names)),
            title=settings.method.title,
        )
    raw = raw_stream(data.stream)
    if settings.lags or settings.target_delay:
        table = raw.read(data.progress)
    else:
        table = diagnostic_sample(raw, None).sample if treatments else rows.sample
    assert params.target is not None
    return fit_predictor(table, params.target, table.column(params.target), wanted, basis)


def _refit(settings: AnalysisSettings, k: int, table: Table) -> Model | None:
    """The method with as many components, or with its own number if these rows hold fewer."""
    data = Dataset(open_table(table), (), ReadOptions(), is_fold=True)
    try:
        embedding, _ = settings.method.fit(data, replace(settings.params, n_components=k))
    except InputError:
        embedding, _ = settings.method.fit(data, replace(settings.params, n_components=None))
    return embedding.model
