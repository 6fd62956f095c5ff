"""The analysis that `eigenlens demo` shows."""

import polars as pl
from sklearn.datasets import load_iris

from eigenlens.api.analysis import Analysis
from eigenlens.api.job import Job
from eigenlens.api.settings import Settings
from eigenlens.data.options import ReadOptions


def analyze_iris() -> Analysis:
    """Analyse Anderson's 150 flowers, from the copy that comes with scikit-learn."""
    iris = load_iris()
    names = [name.removesuffix(" (cm)") for name in iris.feature_names]
    flowers = pl.DataFrame(iris.data, schema=names, orient="row")
    flowers = flowers.with_columns(species=iris.target_names[iris.target])
    return Job(flowers, ReadOptions(), Settings(), title="Iris flowers").run()
