import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from eigenlens import InputError
from eigenlens.core.axes import fit_axes
from eigenlens.core.rank import folds
from eigenlens.core.rank.folds import fit_folds, sample_rows, split_rows
from eigenlens.core.rank.holdout import cell_errors, holdout_curve
from eigenlens.core.rank.leave_one_out import leave_out_each
from tests.planted import by_svd, low_rank


@pytest.mark.parametrize("gaps", [0, 0.15])
def test_cell_errors_are_those_of_one_regression_a_cell(gaps):
    rng = np.random.default_rng(0)
    rows, axes = rng.standard_normal((7, 10)), by_svd(rng.standard_normal((30, 10)))[1][:3]
    rows[rng.random(rows.shape) < gaps] = np.nan
    expected = np.zeros((4, 10))
    for i, j in np.argwhere(~np.isnan(rows)):
        others = ~np.isnan(rows[i]) & (np.arange(10) != j)
        for k in range(4):
            scores = np.linalg.lstsq(axes[:k, others].T, rows[i, others])[0]
            expected[k, j] += (rows[i, j] - scores @ axes[:k, j]) ** 2
    assert cell_errors(rows, axes) == pytest.approx(expected)


def test_held_out_cells_do_not_always_prefer_more_components():
    curve = holdout_curve(low_rank(200, 12, 3, 0.5), scale=False)
    assert curve.k == 3
    assert curve.errors[-1] > 2 * curve.errors[2]


@pytest.mark.parametrize("leave_one_out", [False, True])
def test_46_rows_of_8_with_19_gaps(leave_one_out):
    rows = low_rank(46, 8, 2, 0.3)
    rows.ravel()[np.random.default_rng(0).choice(rows.size, 19, replace=False)] = np.nan
    assert holdout_curve(rows, scale=True, leave_one_out=leave_one_out).k == 2


def test_awkward_columns_do_not_change_the_answer():
    rows = low_rank(150, 20, 4, 0.3)
    lonely = np.full(150, np.nan)
    lonely[:2] = 1.0, 2.0
    own = np.random.default_rng(9).standard_normal(150)
    assert holdout_curve(np.column_stack([rows, np.full(150, 14.62), lonely]), scale=True).k == 4
    assert holdout_curve(np.column_stack([rows, own]), scale=True).k in (4, 5)
    assert holdout_curve(rows * 10.0 ** np.linspace(-200, 200, 20), scale=True).k == 4
    assert holdout_curve(low_rank(150, 20, 4, 0.0), scale=True).k == 4


def test_one_wild_cell_does_not_decide():
    rows = low_rank(150, 20, 4, 0.3)
    rows[70, 3] = 1e6
    assert holdout_curve(rows, scale=True).k in (4, 5)


def test_sparse_and_dense_agree():
    rows = np.maximum(low_rank(120, 30, 3), 1) - 1
    found = holdout_curve(sparse.csr_array(rows), scale=True).errors
    assert found == pytest.approx(holdout_curve(rows, scale=True).errors)


def test_the_search_widens_for_a_high_rank():
    assert holdout_curve(low_rank(600, 150, 40), scale=False).k == 40


def test_each_fold_is_fitted_once_and_on_its_own_rows(monkeypatch):
    rows, fits = low_rank(50, 6, 2), []
    monkeypatch.setattr(folds, "fit_axes", lambda *a: fits.append(1) or fit_axes(*a))
    holdout_curve(rows, scale=True)
    assert len(fits) == 5
    for fold in fit_folds(rows, split_rows(50), 3, scale=True):
        train = rows[fold.train]
        standard = (rows[fold.test] - train.mean(axis=0)) / train.std(axis=0, ddof=1)
        assert fold.test_scores == pytest.approx(standard @ by_svd(train, True)[1][:3].T)


@given(st.integers(4, 200), st.integers(2, 10), st.booleans(), st.integers(0, 9))
def test_every_row_is_held_out_once(n_rows, n_folds, ordered, seed):
    classes = np.arange(n_rows) % 3
    splits = split_rows(n_rows, n_folds, ordered=ordered, classes=classes, random_state=seed)
    held_out = np.concatenate([split.test for split in splits]).tolist()
    assert (held_out if ordered else sorted(held_out)) == list(range(n_rows))
    assert all(sorted([*train, *test]) == list(range(n_rows)) for train, test in splits)
    counts = np.array([np.bincount(classes[test], minlength=3) for _, test in splits])
    assert np.ptp(counts, axis=0).max() <= 1


def test_a_sample_keeps_order_and_rare_classes():
    classes = np.zeros(100_000, int)
    classes[::10_000] = 1
    chosen = sample_rows(100_000, 1000, classes=classes)
    assert (np.diff(chosen) > 0).all()
    assert classes[chosen].sum() == 10


def test_too_few_rows_are_refused():
    with pytest.raises(InputError, match="at least 4 rows"):
        holdout_curve(low_rank(3, 4, 1), scale=False)


@pytest.mark.parametrize("scale", [False, True])
def test_merged_folds_are_the_svd_of_the_other_rows_even_beside_a_wild_one(scale):
    rows = low_rank(70, 6, 2, noise=0.5)
    rows[5, 2] = 1e5
    folds = list(leave_out_each(rows, np.arange(0, 70, 5), 1, scale=scale, weights=None))
    assert [fold.test.item() for fold in folds] == list(range(0, 70, 5))
    for fold in folds:
        values = by_svd(np.delete(rows, fold.test, axis=0), scale)[0]
        assert fold.model.variances == pytest.approx(values[:1], rel=1e-10)


@pytest.mark.parametrize("shape", [(150, 20), (60, 90)])
def test_with_gaps_a_row_has_no_say_in_the_model_that_predicts_it(shape):
    rows = low_rank(*shape, 3, noise=0.5)
    rows[np.random.default_rng(0).random(shape) < 0.2] = np.nan
    assert holdout_curve(rows, scale=True, leave_one_out=True, max_components=8).k == 3
    changed = np.vstack([rows[0] * 50, rows[1:]])
    first, second = (
        next(leave_out_each(table, np.arange(10), 3, scale=True, weights=None)).model
        for table in (rows, changed)
    )
    assert second.variances == pytest.approx(first.variances, rel=1e-9)


def test_a_sample_of_many_incomplete_rows_gives_the_errors_of_them_all():
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.standard_normal((250, 40)))[0].T
    rows = 3 * rng.standard_normal((300, 10)) @ axes[:10] + rng.standard_normal((300, 250))
    rows[rng.random(rows.shape) < 0.05] = np.nan
    in_full = sum(cell_errors(part, axes) for part in np.split(rows, 3))
    assert cell_errors(rows, axes).sum(axis=1) == pytest.approx(in_full.sum(axis=1), rel=0.02)


@pytest.mark.parametrize("options", [{}, {"likely": 40}, {"leave_one_out": True}])
def test_a_rank_beyond_the_first_search_is_found_wherever_the_search_starts(options):
    assert holdout_curve(low_rank(200, 100, 40, 0.05), scale=False, **options).k == 40
