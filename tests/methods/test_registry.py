"""Every method of the registry gives `analyze` what its public estimator gives."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import eigenlens as el
from eigenlens.methods import registry
from eigenlens.methods.registry import METHODS, find_method
from tests.planted import low_rank

COLUMNS = ["heat1", "heat2", "heat3", "flow1", "flow2", "flow3"]
ESTIMATORS = {
    "pca": lambda: el.PCA(2, scale=True),
    "robust": lambda: el.RobustPCA(2, scale=True),
    "pursuit": lambda: el.PrincipalComponentPursuit(2, scale=True),
    "kernel": lambda: el.KernelPCA(2, kernel="rbf", scale=True),
    "probabilistic": lambda: el.ProbabilisticPCA(2, scale=True),
    "sparse": lambda: el.SparsePCA(2, scale=True),
    "svd": lambda: el.TruncatedSVD(2),
    "factor": lambda: el.FactorAnalysis(2, rotation="varimax"),
    "cca": lambda: el.CCA(2),
    "multiview": lambda: el.MultiViewPCA(2, views=[3, 3], scale=True),
    "mixed": lambda: el.MixedPCA(2),
    "lda": lambda: el.LDA(2),
}


@pytest.fixture(scope="module")
def frame():
    rows = low_rank(90, 6, 2, noise=0.3) + 20
    rows[5, 1] += 30
    return pl.DataFrame(rows, schema=COLUMNS)


def test_the_registry_lists_every_folder_with_an_entry():
    folders = {path.parent.name for path in Path(registry.__file__).parent.glob("*/method.py")}
    assert folders == set(METHODS.values())
    assert len({find_method(name).title for name in METHODS}) == len(METHODS)


@pytest.mark.parametrize("method", ESTIMATORS)
def test_analyze_fits_what_the_estimator_fits(frame, method):
    X, y, target = frame, None, None
    if method == "cca":
        X, y = frame[COLUMNS[:3]], frame[COLUMNS[3:]]
    if method == "lda":
        y = target = np.array(["a", "b", "c"])[np.arange(90) % 3]
    estimator = ESTIMATORS[method]().fit(X, y)
    result = el.analyze(frame, 2, method=method, target=target)
    scores = result.scores[list(estimator.get_feature_names_out())]
    np.testing.assert_allclose(scores, estimator.transform(X), atol=1e-8)


@pytest.mark.parametrize("method", ["robust", "kernel", "factor"])
def test_a_scree_plot_draws_the_shares_of_any_method(frame, method):
    result = el.analyze(frame, 2, method=method)
    heights = [bar.get_height() for bar in result.plot.scree().axes[0].patches[:2]]
    np.testing.assert_allclose(heights, result.to_dict()["explained_variance_ratio"])


@pytest.mark.parametrize("method", ["pca", "robust", "pursuit"])
def test_methods_name_a_row_alike(frame, method):
    numbered = frame.with_columns(id=pl.Series(1000 + 3 * np.arange(90)))
    assert "#1015" in el.analyze(numbered, 2, method=method).summary()


def test_a_step_that_was_not_asked_for_is_no_key(frame):
    result = el.analyze(frame, 2, method="robust", cluster=2)
    assert result["cluster"].n_clusters == 2
    assert result["robust"].outliers[5]
    with pytest.raises(KeyError, match="robust, cluster, advice"):
        result["predictor"]


def test_finding_a_method_loads_neither_scikit_learn_nor_matplotlib():
    script = (
        "import sys; from eigenlens.methods.registry import METHODS, find_method\n"
        "for name in METHODS: find_method(name)\n"
        "sys.exit('sklearn' in sys.modules or 'matplotlib' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
