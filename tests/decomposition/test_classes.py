"""The classes against their namesakes in scikit-learn."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn import decomposition as theirs
from sklearn.datasets import load_wine
from sklearn.utils.estimator_checks import check_estimator

from eigenlens import decomposition as ours
from tests.planted import by_svd, low_rank

WINE = load_wine().data
ROWS = (WINE - WINE.mean(axis=0)) / WINE.std(axis=0) + 5
each_class = pytest.mark.parametrize("name", ours.__all__)


@pytest.mark.parametrize(
    ("name", "settings", "tolerance"),
    [
        ("PCA", {}, 1e-9),
        ("PCA", {"n_components": 0.8, "whiten": True}, 1e-9),
        ("PCA", {"n_components": "mle"}, 1e-9),
        ("IncrementalPCA", {"batch_size": 40}, 1e-9),
        ("TruncatedSVD", {"n_components": 4, "algorithm": "arpack"}, 1e-7),
        ("KernelPCA", {}, 1e-9),
        ("KernelPCA", {"n_components": 5, "kernel": "rbf", "fit_inverse_transform": True}, 1e-8),
        ("KernelPCA", {"n_components": 3, "kernel": "poly", "degree": 2}, 1e-8),
        ("KernelPCA", {"n_components": 3, "kernel": "cosine"}, 1e-8),
        ("FactorAnalysis", {}, 1e-6),
        ("FactorAnalysis", {"n_components": 3, "tol": 1e-10, "max_iter": 9999}, 2e-3),
        (
            "FactorAnalysis",
            {"n_components": 2, "tol": 1e-10, "max_iter": 9999, "rotation": "varimax"},
            5e-3,
        ),
        ("SparsePCA", {"n_components": 3, "method": "cd"}, 2e-3),
    ],
)
def test_results_and_attributes_are_scikit_learns(name, settings, tolerance):
    frame = pd.DataFrame(ROWS).add_prefix("x")
    found, expected = (getattr(module, name)(**settings).fit(frame) for module in (ours, theirs))
    assert list(found.get_feature_names_out()) == list(expected.get_feature_names_out())
    assert_allclose(found.transform(frame + 0.1), expected.transform(frame + 0.1), atol=tolerance)
    paths = {"feature_names_in_", "loglike_", "error_", "n_iter_"}
    for attribute in {a for a in vars(expected) if a.endswith("_") and a[0] != "_"} - paths:
        wanted = getattr(expected, attribute)
        assert_allclose(getattr(found, attribute), wanted, atol=10 * tolerance, err_msg=attribute)


@each_class
def test_signatures_are_the_same_and_a_pickle_names_no_inner_module(name):
    assert inspect.signature(getattr(ours, name)) == inspect.signature(getattr(theirs, name))
    fitted = getattr(ours, name)(2).fit(ROWS)
    pickled = pickle.dumps(fitted, 0)
    assert pickled.count(b"eigenlens") == pickled.count(b"eigenlens.decomposition\n") == 1
    assert_allclose(pickle.loads(pickled).transform(ROWS), fitted.transform(ROWS))


@each_class
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_estimator_checks(name):
    results = check_estimator(getattr(ours, name)(), on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_scores_follow_attributes_that_a_script_sets():
    pca = ours.PCA(2).fit(ROWS)
    before = pca.transform(ROWS)
    pca.components_[0] *= -1
    assert_allclose(pca.transform(ROWS), before * [-1, 1])
    bare = ours.PCA()
    bare.components_, bare.mean_ = pca.components_, pca.mean_
    assert_allclose(bare.transform(ROWS), before * [-1, 1])


def test_float32_far_from_zero_is_exact():
    rows = (np.random.default_rng(0).standard_normal((50_000, 3)) * [3, 2, 1] + 1000).astype("f4")
    pca = ours.PCA()
    scores = pca.fit_transform(rows)
    assert scores.dtype == pca.components_.dtype == np.float32
    assert_allclose(pca.explained_variance_, by_svd(rows)[0], rtol=1e-4)
    assert_allclose(scores.var(axis=0, ddof=1, dtype="f8"), by_svd(rows)[0], rtol=1e-4)


def test_batches_give_the_pca_of_all_rows():
    pca = ours.IncrementalPCA(3).fit(csr_array(ROWS[:50]))
    for batch in np.array_split(ROWS[50:], 9):
        assert pca.partial_fit(batch).components_.shape == (3, 13)
    assert_allclose(pca.explained_variance_, by_svd(ROWS)[0][:3])


def test_wide_batches_need_no_covariance_matrix():
    rows = low_rank(60, 5000, 3)
    pca = ours.IncrementalPCA(3).fit(rows[:30]).partial_fit(rows[30:])
    assert_allclose(pca.explained_variance_, by_svd(rows)[0][:3], rtol=1e-2)


@each_class
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_values_that_are_not_finite_are_refused(name, value):
    spoilt = ROWS.copy()
    spoilt[3, 4] = value
    with pytest.raises(ValueError, match=r"NaN|inf"):
        getattr(ours, name)(2).fit(spoilt)
    with pytest.raises(ValueError, match=r"NaN|inf"):
        getattr(ours, name)(2).fit(ROWS).transform(spoilt)
