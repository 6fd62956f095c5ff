"""`analyze`: from a table to findings, pictures and a model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from eigenlens.analysis.pca import analyze_pca
from eigenlens.analysis.result import Analysis
from eigenlens.analysis.settings import Settings
from eigenlens.analysis.steps import Job
from eigenlens.core.rank.rules import NComponents
from eigenlens.errors import listing
from eigenlens.io.read import input_paths, read_options
from eigenlens.io.stream import Progress
from eigenlens.table.tags import TagList


def analyze(
    data: Any,
    n_components: NComponents = None,
    *,
    scale: bool = True,
    max_components: int | None = None,
    target: Any = None,
    metric: Any = None,
    model: Any = None,
    cluster: bool | int | str | None = None,
    rotate: str | None = None,
    supplementary: str | Sequence[str] = (),
    tags: TagList | None = None,
    names: Mapping[str, str] | None = None,
    test: Any = None,
    color: str | None = None,
    method: str = "pca",
    views: Any = None,
    kernel: str | None = None,
    gamma: float | str | None = None,
    title: str | None = None,
    progress: Progress = None,
    **reading: Any,
) -> Analysis:
    """Fit a PCA to a table, and say how many components, what they mean, and whether to trust it.

    Parameters
    ----------
    data : a file, a pattern or a list of files, a frame or an array
    n_components : a count, a share or a rule's name; None keeps 90% of the variance in a PCA
    scale : divide each column by its standard deviation; turn it off for spectra and pixels
    max_components : keep no more than this
    target, metric : a column's name or one value a row, which never enters the PCA, and a
        scikit-learn metric by which each k is scored on it
    model : predict the target with "linear", "svm" or a scikit-learn estimator
    cluster : cluster the scores: True, a count, "dbscan" or "dbscan:RADIUS"
    rotate : "varimax" or "promax"
    supplementary : columns to place on the components without fitting them
    tags : a file of the columns' descriptions, units and locations, or descriptions by column
    names : your names for components, as {"PC1": "load"}; the model keeps them
    test : held-out rows for the checklist
    color : the column to colour the scores by
    method : another method than "pca"; `views`, `kernel` and `gamma` are for those that take them
    title : the report's heading; by default, the file's name
    progress : called with the share of a long file that has been read
    reading : the options of `read_table`

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> print(analyze(load_iris().data).findings[0].headline)
    2 components hold 95.8% of the variance in 4 columns.
    """
    options = {"views": views, "kernel": kernel, "gamma": gamma}
    files = ("Standard input" if path == "-" else Path(path).name for path in input_paths(data))
    settings = Settings(
        title=title or listing(files, 2) or "Table",
        n_components=n_components,
        scale=scale,
        max_components=max_components,
        target=target,
        metric=metric,
        model=model,
        cluster=None if cluster is False else cluster,
        method=method,
        rotate=rotate,
        supplementary=read_options(exclude=supplementary).exclude,
        tags=tags,
        names=names or {},
        test=test,
        color=color,
        options={name: value for name, value in options.items() if value is not None},
    )
    job = Job.open(data, read_options(**reading), settings, progress)
    if method == "pca":
        return analyze_pca(job)
    from eigenlens.analysis.other import analyze_other

    return analyze_other(job)
