"""`analyze`: from a table to findings, pictures and a model."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from eigenlens.api.analysis import Analysis
from eigenlens.api.job import Job
from eigenlens.api.settings import Settings
from eigenlens.core.rules import Keep
from eigenlens.data.reading import read_options


def analyze(
    data: Any,
    n_components: Keep = None,
    *,
    scale: bool = True,
    max_components: int | None = None,
    target: Any = None,
    metric: Any = None,
    model: Any = None,
    cluster: bool | int | str | None = None,
    rotate: str | None = None,
    supplementary: str | Sequence[str] = (),
    tags: str | PathLike[str] | None = None,
    names: Mapping[str, str] | None = None,
    test: Any = None,
    color: str | None = None,
    method: str = "pca",
    views: Any = None,
    kernel: str | None = None,
    gamma: float | str | None = None,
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
    tags : a file of the columns' descriptions, units and locations
    names : your names for components, as {"PC1": "load"}; the model keeps them
    test : held-out rows for the checklist
    color : the column to colour the scores by
    method : another method than "pca"; `views`, `kernel` and `gamma` are for those that take them
    reading : the options of `read_table`

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> print(analyze(load_iris().data).findings[0].headline)
    2 components hold 95.8% of the variance in 4 columns.
    """
    options = {"views": views, "kernel": kernel, "gamma": gamma}
    settings = Settings(
        keep=n_components,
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
    return Job(data, read_options(**reading), settings).run()
