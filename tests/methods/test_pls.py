import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_predict
from sklearn.utils.estimator_checks import check_estimator

import eigenlens as el
from eigenlens.core.rank.folds import split_rows
from tests.planted import low_rank


def problem(n_rows, n_columns, n_targets=1, offset=100.0):
    rows = low_rank(n_rows, n_columns, 4, noise=0.3) * np.linspace(1, 5, n_columns)
    rng = np.random.default_rng(1)
    targets = rows @ rng.normal(size=(n_columns, n_targets)) + rng.normal(size=(n_rows, n_targets))
    return rows + offset, targets * np.arange(1, n_targets + 1) + 7


def test_equals_r_on_the_gasoline_spectra(shared):
    known = json.loads((shared / "reference/pls_gasoline.json").read_text())
    frame = pl.read_csv(shared / "reference/gasoline.csv")
    rows, octane = frame[:, 2:].to_numpy(), frame["octane"].to_numpy()
    fit = el.PLS(3, scale=False).fit(rows[:50], octane[:50])
    assert_allclose(fit.coef_[0], known["coefficients_k3"], atol=1e-8)
    errors = el.PLS(8, scale=False).cross_validate(rows[:50], octane[:50], 50)
    assert_allclose(errors, known["loo_rmse_k1_to_8"], atol=1e-8)
    chain = el.predictor(rows[:50], octane[:50], "pls", n_components=3, scale=False)
    for model in (fit, chain):
        assert_allclose(model.predict(rows[50:]), known["predicted_rows_51_to_60_k3"], atol=1e-8)


@pytest.mark.parametrize("shape", [(200, 12), (30, 150)], ids=["tall", "wide"])
@pytest.mark.parametrize(
    ("n_targets", "scale", "offset"), [(1, True, 1e6), (3, True, 5), (2, False, 0)]
)
def test_fit_and_cross_validation_equal_nipals(shape, n_targets, scale, offset):
    rows, targets = problem(*shape, n_targets, offset)
    theirs = PLSRegression(3, scale=scale, tol=1e-24, max_iter=5000)
    ours = el.PLS(3, scale).fit(rows, targets)
    assert_allclose(ours.coef_, theirs.fit(rows, targets).coef_, atol=1e-6)
    assert_allclose(ours.predict(rows), theirs.predict(rows), atol=1e-5)
    assert_allclose(np.abs(ours.transform(rows)), np.abs(theirs.transform(rows)), atol=1e-5)
    held_out = cross_val_predict(theirs, rows, targets, cv=split_rows(len(rows), 4, ordered=True))
    errors = ours.cross_validate(rows, targets, 4, ordered=True)
    assert_allclose(errors[-1], np.sqrt(np.mean((held_out - targets) ** 2, axis=0)), rtol=1e-6)


def test_batches_give_the_answer_of_one_fit():
    rows, targets = problem(200, 12, 2)
    streamed = el.PLS(3)
    for part in np.split(np.arange(200), [50, 51, 120]):
        streamed.partial_fit(rows[part], targets[part])
    assert_allclose(streamed.coef_, el.PLS(3).fit(rows, targets).coef_)


def test_vip_finds_the_columns_that_matter():
    rows = np.random.default_rng(0).normal(size=(300, 10))
    fit = el.PLS().fit(rows, rows[:, 2] - rows[:, 7])
    assert np.flatnonzero(fit.vip_ > 1).tolist() == [2, 7]
    assert np.mean(fit.vip_**2) == pytest.approx(1)


def test_missing_cells_and_targets_cost_little():
    rows, targets = problem(400, 20)
    spoilt = np.where(np.random.default_rng(2).random(rows.shape) < 0.1, np.nan, rows)
    known = np.where(np.arange(300) % 7, targets[:300, 0], np.nan)
    whole = el.PLS(4).fit(rows[:300], targets[:300]).score(rows[300:], targets[300:])
    assert el.PLS(4).fit(spoilt[:300], known).score(spoilt[300:], targets[300:]) > whole - 0.05


def test_text_is_classes_and_survives_saving(tmp_path):
    rows, codes = load_wine(return_X_y=True)
    labels = np.array(["甲", "乙", "丙"])[codes]
    el.save(el.PLS(3).fit(rows[::2], labels[::2]), tmp_path / "model.npz")
    loaded = el.load(tmp_path / "model.npz")
    assert loaded.score(rows[1::2], labels[1::2]) > 0.93
    assert loaded.predict(np.full((1, 13), np.nan)).tolist() == [None]


def test_stops_where_the_columns_have_no_more_directions():
    rows = low_rank(50, 8, 2, noise=0)
    fit = el.PLS(6).fit(rows, rows[:, 0])
    assert fit.n_components_ == 2
    assert_allclose(fit.predict(rows), rows[:, 0])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [el.PLS(2), el.Preprocessor(None)], ids=repr)
def test_keeps_the_scikit_learn_contract(estimator):
    check_estimator(estimator)
