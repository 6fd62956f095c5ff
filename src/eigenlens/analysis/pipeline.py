"""`analyze`: from a table to findings, pictures and a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from eigenlens.analysis.dataset import open_dataset, origin_of
from eigenlens.analysis.result import Analysis
from eigenlens.analysis.settings import AnalysisSettings
from eigenlens.core.memo import remembering
from eigenlens.core.rank.rules import NComponents
from eigenlens.core.threads import blas_for_study
from eigenlens.diagnostics.advice.recommend import Invocation, gather_advice
from eigenlens.errors import listing
from eigenlens.io.options import as_texts
from eigenlens.io.read import input_paths, read_options
from eigenlens.io.stream import Progress
from eigenlens.messages import tr
from eigenlens.methods.interface import Dataset, MethodParams, ViewSpec
from eigenlens.preprocess.options import TreatmentSpec, parse_treatments
from eigenlens.preprocess.tables import treatments_of
from eigenlens.report.language import in_language
from eigenlens.table.tags import TagList
from eigenlens.tasks.rank.result import RANKING_SHARE, rank_rows


@in_language
def analyze(
    data: Any,
    n_components: NComponents = None,
    *,
    scale: bool = True,
    max_components: int | None = None,
    preprocess: TreatmentSpec = None,
    target: Any = None,
    metric: Any = None,
    model: Any = None,
    lags: int | None = None,
    target_delay: int | None = None,
    group: str | None = None,
    ordered: bool | None = None,
    cluster: bool | int | str | None = None,
    rotate: str | None = None,
    rank: bool = False,
    reverse: str | Sequence[str] = (),
    cutoff: float | None = None,
    supplementary: str | Sequence[str] = (),
    tags: TagList | None = None,
    names: Mapping[str, str] | None = None,
    test: Any = None,
    color: str | None = None,
    method: str = "pca",
    views: ViewSpec | None = None,
    kernel: str | None = None,
    gamma: float | str | None = None,
    alpha: float | None = None,
    n_nonzero: int | None = None,
    extraction: str | None = None,
    correlation: str | None = None,
    title: str | None = None,
    progress: Progress = None,
    lang: str | None = None,
    **reading: Any,
) -> Analysis:
    """Fit a PCA to a table, and say how many components, what they mean, and whether to trust it.

    Parameters
    ----------
    data : a file, a pattern or a list of files, a frame or an array
    n_components : a count, a share or a rule's name; None is "auto", the recommended number
    scale : divide each column by its standard deviation; turn it off for spectra and pixels
    max_components : keep no more than this
    preprocess : "log", "log:A,B", "sqrt", "clr", "snv", "msc", "savgol:15:2:1", or a list of them
    target, metric : a column's name or one value a row, which never enters the PCA, and a
        scikit-learn metric by which each k is scored on it
    model : predict the target with "linear", "pls", "svm" or a scikit-learn estimator
    lags, target_delay, group, ordered : as for `predictor`; the first two imply model="pls"
    cluster : cluster the scores: True, a count, "dbscan" or "dbscan:RADIUS"
    rotate : "varimax", "quartimax", "promax", "oblimin" or "none"
    rank, reverse : rank the rows by a composite of their scores, by default of 85% of the
        variance; and the columns of which less is better
    cutoff : the least loading that the sorted table shows; by default 0.3
    supplementary : columns to place on the components without fitting them
    tags : a file of the columns' descriptions, units and locations, or descriptions by column
    names : your names for components, as {"PC1": "load"}; the model keeps them
    test : held-out rows for the checklist
    color : the column to colour the scores by
    method : another method than "pca"; `views`, `kernel` and `gamma` are for those that take them
    alpha, n_nonzero : for the method "sparse", a penalty or the variables in each component
    extraction, correlation : for the method "factor": "ml" or "paf"; "pearson" or "polychoric"
    title : the report's heading; by default, the file's name
    progress : called with the share of a long file that has been read
    lang : "en" or "zh", which the result keeps; by default `EIGENLENS_LANG`, else the system's
    reading : the options of `read_table`

    Returns
    -------
    An `Analysis`: findings, scores, loadings, pictures, the report and the model.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> print(analyze(load_iris().data).findings[0].headline)
    2 components hold 95.8% of the variance in 4 columns.
    """
    params = MethodParams(
        n_components=RANKING_SHARE if rank and n_components is None else n_components,
        scale=scale,
        max_components=max_components,
        metric=metric,
        group=group,
        ordered=ordered,
        rotate=rotate,
        extraction=extraction,
        correlation=correlation,
        rank=rank,
        reverse=as_texts(reverse),
        tags=tags,
        names=names or {},
        test=test,
        views=views,
        kernel=kernel,
        gamma=gamma,
        alpha=alpha,
        n_nonzero=n_nonzero,
        purpose=None if cluster in (None, False) else "clustering",
    )
    settings = AnalysisSettings(
        title=title or _title(input_paths(data)),
        method_name=method,
        params=params,
        target=target,
        treatments=parse_treatments(preprocess),
        model="pls" if model is None and (lags, target_delay) != (None, None) else model,
        lags=lags,
        target_delay=target_delay,
        cluster=None if cluster is False else cluster,
        supplementary=as_texts(supplementary),
        color=color,
        cutoff=cutoff,
    )
    dataset, settings = open_dataset(data, read_options(**reading), settings, progress)
    with blas_for_study(len(dataset.stream.names)), remembering():
        return run_analysis(dataset, settings)


def run_analysis(data: Dataset, settings: AnalysisSettings) -> Analysis:
    """The whole of `analyze`: fit the method, then cluster, predict, rank and advise.

    The libraries of the optional steps are slow to load, so only those that are asked for do.
    """
    params, scale = settings.params, settings.scaled
    treatments = treatments_of(data.stream)
    embedding, rows = settings.method.fit(data, params)

    clustering = None
    if settings.cluster is not None:
        from eigenlens.tasks.cluster.api import cluster_embedding

        clustering = cluster_embedding(
            rows.with_outliers, embedding, settings.cluster, treatments, scale=scale
        )
        if not rows.sampled:
            clustering = replace(clustering, index=data.index)

    predictor = None
    if settings.model is not None:
        from eigenlens.analysis.prediction import predict_target

        predictor = predict_target(data, settings, embedding, rows)

    ranking = rank_rows(data, rows, embedding, params) if params.rank else None

    # Advice suggests commands, and no command can name a target that came as values.
    named_target = params.target if isinstance(settings.target, str) else None
    advice = gather_advice(
        rows.sample,
        Invocation(
            tuple(data.paths), data.reading, scale, named_target, tuple(map(str, treatments))
        ),
        fit=embedding.plain_pca,
        far=None if embedding.checklist is None else embedding.checklist.outliers,
        target=params.target_of(rows.sample),
        n_rows=data.stream.n_rows,
        tags=params.tags,
    )

    origin = origin_of(data.stream, settings, embedding, rows)
    return Analysis(settings, data, origin, rows, embedding, clustering, predictor, ranking, advice)


def _title(paths: Sequence[str]) -> str:
    files = (tr("Standard input") if path == "-" else Path(path).name for path in paths)
    return listing(files, 2) or tr("Table")
