import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn import decomposition
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from eigenlens import PCA, InputError
from tests.planted import aligned, by_svd, low_rank

IRIS = load_iris()


@parametrize_with_checks([PCA(), PCA(1, scale=True, whiten=True)])
def test_scikit_learns_common_checks(estimator, check):
    check(estimator)


def test_standardised_iris():
    pca = PCA(2, scale=True).fit(IRIS.data)
    assert_allclose(pca.explained_variance_ratio_, [0.7296, 0.2285], atol=5e-5)
    assert pca.explained_variance_ratio_.sum() == pytest.approx(0.9581, abs=5e-5)
    assert pca.reconstruction_error(IRIS.data) == pytest.approx(0.0419, abs=5e-5)
    assert_allclose(pca.components_[0], [0.52, -0.27, 0.58, 0.56], atol=5e-3)
    correlations = np.corrcoef(pca.transform(IRIS.data).T, IRIS.data.T)[:2, 2:]
    assert_allclose(pca.loadings_, correlations)


def test_a_known_covariance():
    white = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) * np.sqrt(3 / 4)
    pca = PCA().fit(white @ np.linalg.cholesky([[2, 0.8], [0.8, 0.6]]).T)
    assert_allclose(pca.explained_variance_, [2.3630, 0.2370], atol=5e-5)
    assert_allclose(pca.components_[0], [0.9106, 0.4132], atol=5e-5)


@pytest.mark.parametrize(
    ("name", "key", "scale"),
    [("usarrests", "scaled", True), ("iris", "scaled", True), ("iris", "centered", False)],
)
def test_agreement_with_r(reference, name, key, scale):
    frame, r = reference(f"{name}.csv").iloc[:, :4], reference(f"prcomp_{name}.json")
    r = r[key]
    pca = PCA(scale=scale).fit(frame)
    assert_allclose(np.sqrt(pca.explained_variance_), r["sdev"], rtol=1e-10)
    assert_allclose(aligned(pca.components_.T, r["rotation"]), r["rotation"], atol=1e-10)
    assert_allclose(aligned(pca.transform(frame), r["scores"]), r["scores"], atol=1e-10)


@pytest.mark.parametrize("k", [3, 8, 0.9, "mle"])
def test_a_script_moves_over_by_changing_its_import(k):
    rows = low_rank(200, 8, 3, noise=0.5)
    ours, theirs = PCA(k).fit(rows), decomposition.PCA(k, svd_solver="full").fit(rows)
    for name in [name for name in vars(theirs) if name.endswith("_")]:
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9, err_msg=name)
    for method in ("transform", "score", "score_samples"):
        assert_allclose(getattr(ours, method)(rows), getattr(theirs, method)(rows), atol=1e-9)
    assert_allclose(ours.get_covariance(), theirs.get_covariance(), atol=1e-9)
    assert_allclose(ours.get_precision(), theirs.get_precision(), atol=1e-9)


@pytest.mark.parametrize("whiten", [False, True])
def test_the_likelihood_is_that_of_the_models_covariance_whitened_or_not(whiten):
    rows = low_rank(100, 6, 2, noise=0.5) * np.logspace(-2, 2, 6)
    pca = PCA(2, scale=True, whiten=whiten).fit(rows)
    expected = multivariate_normal(rows.mean(axis=0), pca.get_covariance()).logpdf(rows)
    assert_allclose(pca.score_samples(rows), expected, rtol=1e-7)
    assert_allclose(pca.get_precision() @ pca.get_covariance(), np.eye(6), atol=1e-8)


@given(scale=st.booleans(), whiten=st.booleans(), k=st.integers(1, 6))
def test_the_round_trip_loses_exactly_the_discarded_variance(scale, whiten, k):
    rows = low_rank(60, 6, 3) + 40
    pca = PCA(k, scale=scale, whiten=whiten).fit(rows)
    lost = (rows - pca.inverse_transform(pca.transform(rows))) / (pca.scale_ if scale else 1)
    values = by_svd(rows, scale)[0]
    assert_allclose((lost**2).sum() / 59, values[k:].sum(), atol=1e-10)
    assert_allclose(pca.reconstruction_error(rows, by_row=True), (lost**2).sum(axis=1), atol=1e-10)
    assert_allclose(pca.reconstruction_error(rows), values[k:].sum() / values.sum(), atol=1e-12)


@given(
    cuts=st.lists(st.integers(1, 79), max_size=79, unique=True),
    offset=st.sampled_from([0, 1e3, 1.7e9]),
    scale=st.booleans(),
    seed=st.integers(0, 99),
)
def test_any_chunking_and_order_gives_the_batch_answer(cuts, offset, scale, seed):
    rows = low_rank(80, 7, 4, seed=seed) + offset
    values, axes = by_svd(rows, scale)
    pca = PCA(4, scale=scale)
    for batch in np.split(np.random.default_rng(seed).permutation(rows), sorted(cuts)):
        pca.partial_fit(batch)
    assert_allclose(pca.explained_variance_, values[:4], atol=1e-12 * values[0], rtol=0)
    assert_allclose(pca.components_, axes[:4], atol=1e-9)


def test_single_rows_from_many_threads_and_across_pickling():
    rows = low_rank(400, 5, 3) + 1.7e9
    pca = PCA(3)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(pca.partial_fit, np.split(rows[:300], 300)))
        pca = pickle.loads(pickle.dumps(pca)).partial_fit(rows[300:])
        found = list(pool.map(lambda _: pca.explained_variance_, range(8)))
    assert pca.n_samples_seen_ == 400
    assert_allclose(found, np.tile(by_svd(rows)[0][:3], (8, 1)), rtol=1e-12)


def test_partial_fit_carries_on_from_a_summary_and_refuses_without_one():
    rows = low_rank(100, 5, 3)
    carried = PCA(2).fit(rows[:60]).partial_fit(rows[60:])
    assert_allclose(carried.explained_variance_, by_svd(rows)[0][:2])
    with pytest.raises(InputError, match="holds no exact summary"):
        PCA(2, svd_solver="full").fit(rows[:60]).partial_fit(rows[60:])


def test_a_bad_batch_changes_nothing():
    rows = low_rank(50, 4, 2)
    pca = PCA(2).partial_fit(rows)
    with pytest.raises(InputError, match="infinite"):
        pca.partial_fit(np.full((2, 4), np.inf))
    assert_allclose(pca.explained_variance_, by_svd(rows)[0][:2])


@pytest.mark.parametrize("solver", ["auto", "gram", "full", "randomized"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_constant_column_is_named_and_contributes_nothing(solver, dtype):
    rows = low_rank(1000, 3, 3).astype(dtype)
    frame = pd.DataFrame(rows, columns=list("abc")).assign(pressure=14.62).astype(dtype)
    pca = PCA(scale=True, svd_solver=solver).fit(frame)
    assert pca.constant_columns_ == ["pressure"]
    assert_allclose(pca.explained_variance_, [*by_svd(rows, scale=True)[0], 0], rtol=1e-4)
    assert not pca.loadings_[:, 3].any()


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": [1.1] * 3, "b": [2.0] * 3}, "every column is constant.*'a', 'b'"),
        ({"a": [1.0], "b": [2.0]}, "at least 2 rows"),
        ({"a": [], "b": []}, "no rows"),
        ({"a": [1.0, 2, 3], "b": [1, np.inf, 2]}, "infinite value .* column 'b'"),
        ({"a": [1.0, np.nan, 3], "b": [1, -np.inf, 2]}, "infinite value .* column 'b'"),
        ({"a": [1.0, 2, 3], "b": [np.nan] * 3}, "only missing values .* column 'b'"),
        ({"a": [1.0, 2, 3], "b": ["x", "y", "z"]}, "do not hold numbers: 'b'"),
        ({"a": [1.0, 2, 3], "b": [1e200, 0, 1]}, "column 'b' do not fit in float64"),
    ],
)
def test_hopeless_data_gets_an_error_that_names_the_cause(columns, message):
    with pytest.raises(InputError, match=message):
        PCA().fit(pd.DataFrame(columns))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_components": 5}, "between 1 and 4"),
        ({"n_components": 0}, "at least 1"),
        ({"n_components": 1.5}, "got 1.5"),
        ({"n_components": True}, "got True"),
        ({"n_components": "best"}, "'mle'"),
        ({"svd_solver": "fast"}, "covariance_eigh"),
        ({"scale": "no"}, "True or False"),
        ({"max_components": 0}, "at least 1"),
    ],
)
def test_a_bad_setting_names_what_is_allowed(settings, message):
    with pytest.raises(InputError, match=message):
        PCA(**settings).fit(IRIS.data)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i8", "?", "f2", "f8"])
def test_other_types_and_read_only_memmaps(dtype, tmp_path):
    rows = np.random.default_rng(0).integers(0, 2 if dtype == "?" else 100, (9000, 6)).astype(dtype)
    np.save(tmp_path / "rows.npy", rows)
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    values, axes = by_svd(rows)
    pca = PCA().fit(mapped)
    assert_allclose(pca.explained_variance_, values, rtol=1e-10)
    assert_allclose(
        pca.transform(mapped), (rows - rows.mean(axis=0, dtype=float)) @ axes.T, atol=1e-8
    )


@pytest.mark.parametrize(("dtype", "order"), [("f8", "C"), ("f4", "F"), ("i2", "C")])
def test_a_tall_fit_needs_under_a_tenth_of_its_size(dtype, order):
    rows = np.asarray(np.random.default_rng(0).random((400_000, 32)) * 99 + 500, dtype, order)
    before = rows.copy()
    PCA(5).fit(rows[:100])
    tracemalloc.start()
    PCA(5, scale=True).fit(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 10
    assert_array_equal(rows, before)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_are_matched_by_name(make):
    a, b, c = low_rank(40, 3, 3).T
    pca = PCA(2).fit(make({"a": a, "b": b, "温度": c}))
    rows = np.column_stack([a, b, c])
    expected = (rows - rows.mean(axis=0)) @ by_svd(rows)[1][:2].T
    assert_allclose(pca.transform(make({"温度": c, "id": ["x"] * 40, "b": b, "a": a})), expected)
    with pytest.raises(InputError, match="lacks: 'b'"):
        pca.transform(make({"a": a, "温度": c}))


def test_numbered_columns_in_another_order_are_matched_too():
    frame = pd.DataFrame(low_rank(40, 3, 3))
    pca = PCA(2).fit(frame)
    assert_allclose(pca.transform(frame[[2, 0, 1]]), pca.transform(frame))


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_set_output_names_the_components(library):
    frame = pd.DataFrame(IRIS.data, columns=IRIS.feature_names, index=np.arange(150) + 7)
    pca = PCA(2).set_output(transform=library)
    scores = pca.fit_transform(frame)
    assert (type(scores).__module__.split(".")[0], list(scores.columns)) == (
        library,
        ["PC1", "PC2"],
    )
    assert library == "polars" or scores.index.equals(frame.index)
    assert_allclose(
        pca.inverse_transform(scores[["PC2", "PC1"]]), pca.inverse_transform(scores.to_numpy())
    )


def test_a_pipeline_in_a_grid_search():
    pipeline = make_pipeline(PCA(scale=True), LogisticRegression())
    search = GridSearchCV(pipeline, {"pca__n_components": [1, 3]}, cv=3).fit(IRIS.data, IRIS.target)
    assert search.best_params_ == {"pca__n_components": 3}
    assert search.best_score_ > 0.94


def test_too_few_batches_give_no_attributes_yet():
    pca = PCA(2).partial_fit(IRIS.data[:1])
    assert not hasattr(pca, "components_")
    assert pca.partial_fit(IRIS.data[1:]).components_.shape == (2, 4)


def test_changing_a_fitted_attribute_fails_rather_than_being_ignored():
    with pytest.raises(ValueError, match="read-only"):
        PCA(2).fit(IRIS.data).components_[0] *= -1


def test_an_unfitted_model_says_so():
    with pytest.raises(NotFittedError):
        PCA().transform(IRIS.data)


@pytest.mark.parametrize(
    ("shape", "k", "solver"),
    [((5000, 20), 3, "covariance_eigh"), ((40, 3000), 3, "gram"), ((2500, 1500), 3, "randomized")],
)
def test_the_cheapest_route_is_taken(shape, k, solver):
    assert PCA(k).fit(low_rank(*shape, 5)).solver_ == solver
