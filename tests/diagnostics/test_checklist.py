import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.signal import lfilter
from sklearn.datasets import load_iris

import eigenlens as el
from eigenlens.core.pca import fit_pca
from eigenlens.diagnostics.checklist import generalisation
from eigenlens.diagnostics.checklist.checks import run_checklist
from eigenlens.diagnostics.outliers.sensitivity import angle, contaminated
from eigenlens.io.options import ReadOptions
from eigenlens.io.read import load_table, open_table
from eigenlens.methods.pca.from_table import fit_table
from tests.planted import low_rank

HEALTHY = low_rank(400, 10, 3, 0.3)


def failing(checklist):
    return [item.number for item in checklist.items if item.status == "fail"]


def item(checklist, number):
    return checklist.items[number - 1]


@pytest.mark.parametrize("seed", range(20))
def test_iris_passes(seed):
    rows, species = load_iris(return_X_y=True)
    assert el.check(rows, target=species, random_state=seed).passed


@pytest.mark.parametrize("shape", [(15, 5, 2), (50, 20, 3), (200, 10, 3), (500, 8, 1)])
def test_clean_simulated_data_passes(shape):
    checked = [el.check(low_rank(*shape, 0.4, seed), random_state=seed) for seed in range(15)]
    assert [failing(checklist) for checklist in checked] == [[]] * 15


def test_clean_wide_gappy_and_sparse_data_pass():
    gappy = np.where(np.random.default_rng(0).random(HEALTHY.shape) < 0.1, np.nan, HEALTHY)
    gappy[7] = np.nan
    assert el.check(low_rank(60, 926, 4, 0.3))
    assert el.check(np.column_stack([gappy, np.full(400, 14.62)]))
    assert el.check(sparse.csr_array(np.maximum(HEALTHY, 0)))


def test_item_1_fails_when_a_column_has_moved():
    moved = HEALTHY + 3 * HEALTHY.std(axis=0) * (np.arange(10) == 4)
    found = item(el.check(moved, el.PCA(3, scale=True).fit(HEALTHY)), 1)
    assert (found.status, found.value) == ("fail", pytest.approx(3, rel=0.01))
    assert found.measured.startswith("x5 ")


def test_item_2_fails_on_unscaled_mixed_units():
    rows = HEALTHY * [1, 1, 1000, *[1] * 7]
    found, deviations = item(el.check(rows, scale=False), 2), rows.std(axis=0)
    assert (found.status, found.value) == ("fail", pytest.approx(max(deviations) / min(deviations)))
    assert item(el.check(rows), 2).status == "pass"


def test_item_3_fails_when_the_signal_was_discarded():
    rows = np.random.default_rng(0).standard_normal((300, 4)) * [10, 5, 1, 0.5]
    found = el.check(rows, target=rows[:, 2] > 0, scale=False, n_components=0.9)
    assert failing(found) == [3]
    assert "Keep 3 components" in item(found, 3).action
    assert el.check(rows, target=rows[:, 2] > 0, scale=False, n_components="task")
    assert item(el.check(rows), 3).status == "not checked"


def test_item_4_fails_on_drift_in_a_test_file_or_in_time():
    later = low_rank(100, 10, 3, 0.3, seed=1)
    found = item(el.check(HEALTHY, test=later), 4)
    model = el.PCA(0.9, scale=True).fit(HEALTHY)
    errors = [model.reconstruction_error(rows, by_row=True).mean() for rows in (later, HEALTHY)]
    assert (found.status, found.value) == ("fail", pytest.approx(errors[0] / errors[1]))
    assert "drift" in found.action
    noisy = HEALTHY + np.random.default_rng(0).normal(0, 3, (400, 1)) * (np.arange(10) == 6)
    assert "most of all in x7" in item(el.check(HEALTHY, test=noisy), 4).action
    frame = pd.DataFrame(np.vstack([HEALTHY, later]), columns=list("abcdefghij"))
    timed = frame.assign(time=pd.date_range("2024", periods=500, freq="h"))
    assert "drift" in item(el.check(timed.sample(frac=1, random_state=0)), 4).action
    assert item(el.check(frame), 4).status == "pass"


def test_item_4_fails_for_too_few_rows_when_rare_events_shape_the_components():
    rows = low_rank(200, 30, 2, 0.1)
    rows[[3, 50, 90, 140], [0, 7, 14, 21]] += 40
    found = item(el.check(rows, n_components=6, scale=False), 4)
    assert found.status == "fail"
    assert "too few rows" in found.action


def test_normal_tennessee_eastman_passes_although_the_bare_ratio_would_not(shared):
    folder = shared / "data" / "tep"
    train, normal = np.loadtxt(folder / "d00.dat").T, np.loadtxt(folder / "d00_te.dat")
    tested = (el.check(train, n_components=0.9, test=normal, random_state=s) for s in range(4))
    for found in (el.check(train, n_components=0.9), *tested):
        assert found.passed
        assert item(found, 4).value > 1.2
        assert "too few rows" in item(found, 4).action
    assert failing(el.check(train, test=np.loadtxt(folder / "d01_te.dat"))) == [4]


def test_item_5_fails_on_components_that_no_column_carries():
    noise = np.random.default_rng(0).standard_normal((1500, 300))
    assert 5 in failing(el.check(noise, n_components=3))
    saved = fit_table(open_table(noise), 3).model
    named = replace(saved, component_names={f"PC{i}": "known" for i in (1, 2, 3)})
    assert item(run_checklist(load_table(noise), named), 5).status == "pass"


def test_item_6_fails_when_raw_rows_or_the_file_do_not_give_the_scores(tmp_path):
    frame, path = pd.DataFrame(HEALTHY, columns=list("abcdefghij")), tmp_path / "rows.csv"
    frame.to_csv(path, index=False)
    table, saved = load_table(path), fit_table(open_table(path)).model
    assert run_checklist(table, saved, reread=(path, ReadOptions()))
    assert failing(run_checklist(table, replace(saved, params={"rule": print}))) == [6]
    frame.round(2).to_csv(path, index=False)
    assert failing(run_checklist(table, saved, reread=(path, ReadOptions()))) == [6]


def test_item_7_is_advice_unless_strict():
    rows = load_iris().data
    assert item(el.check(rows), 7).status == "advice"
    assert failing(el.check(rows, strict=True)) == [7]
    assert el.check(rows, el.RobustPCA(2, scale=True).fit(rows), strict=True)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("clustered", [False, True])
def test_item_7_fails_when_the_tables_own_outliers_turn_the_axis(seed, clustered):
    rows = contaminated(low_rank(200, 8, 2, 0.3, seed), seed)
    if clustered:
        rows = low_rank(200, 8, 2, 0.3, seed)
        rows[:10] += 15 * rows.std(axis=0) * [1, -1, 0, 0, 1, 0, 0, 0]
    own = rows[(rows == low_rank(200, 8, 2, 0.3, seed)).all(axis=1)]
    with_them, without = (np.linalg.eigh(np.corrcoef(part.T))[1][:, -1] for part in (rows, own))
    status = item(el.check(rows), 7).status
    assert status == ("fail" if abs(with_them @ without) < 0.98 else "advice")


def test_tied_components_are_judged_as_a_plane():
    rng = np.random.default_rng(0)
    rows = np.repeat(rng.standard_normal((10_000, 2)), 6, axis=1)
    found = item(el.check(rows + 0.1 * rng.standard_normal(rows.shape), strict=True), 7)
    assert found.status == "pass"
    assert "2 tied" in found.measured


def test_planted_outliers_and_angles_are_as_stated():
    changed = contaminated(HEALTHY, 0)
    replaced = changed[(changed != HEALTHY).any(axis=1)]
    distances = np.abs(replaced - HEALTHY.mean(axis=0)) / HEALTHY.std(axis=0, ddof=1)
    assert distances == pytest.approx(np.full((40, 10), 5.0))
    assert angle(np.array([[1.0, 0]]), np.array([[-(0.75**0.5), 0.5]])) == pytest.approx(30)


def test_a_model_knows_its_training_rows_from_new_ones():
    rows = low_rank(800, 10, 3, 0.3)
    rows[np.random.default_rng(0).random(rows.shape) < 0.05] = np.nan
    model = el.PCA(3, scale=True).fit(rows[:500])
    assert "random splits" in item(el.check(rows[:500], model), 4).measured
    found = item(el.check(model, rows[500:]), 4)
    assert "new rows" in found.measured
    assert found.value == pytest.approx(1, abs=0.15)


def test_the_command_reports_by_its_exit_status(run):
    frame = load_iris(as_frame=True).frame
    frame.to_csv("iris.csv", index=False)
    passed = run("check", "iris.csv", "--target", "target")
    assert (passed.status, "The checklist passes" in passed.out) == (0, True)
    strict = run("check", "iris.csv", "--exclude", "target", "--strict", "--json")
    assert (strict.status, strict.json["passed"]) == (1, False)
    assert [entry["status"] for entry in strict.json["items"]][5:] == ["pass", "fail"]
    run("fit", "iris.csv", "--exclude", "target", "-o", "iris.npz")
    assert run("check", "iris.npz", "iris.csv", "--target", "target").status == 0
    assert run("check", "iris.csv", "--model", "iris.npz").status == 0
    for wrong in (["iris.npz"], ["iris.csv", "--target", "grade"], ["iris.csv", "-k", "task"]):
        outcome = run("check", *wrong)
        assert (outcome.status, outcome.err.startswith("Error: ")) == (2, True)


def test_other_models_get_the_items_that_apply_or_are_refused():
    found = el.check(HEALTHY, el.KernelPCA(2).fit(HEALTHY))
    assert [one.number for one in found.items if one.status == "not checked"] == [3]
    with pytest.raises(el.InputError, match="Monitor model"):
        el.check(HEALTHY, el.Monitor().fit(HEALTHY))
    with pytest.raises(el.InputError, match="target="):
        el.check(HEALTHY, HEALTHY[:, 0])


def test_new_rows_with_gaps_in_every_column_are_not_taken_for_the_training_rows():
    old, new = (low_rank(300, 8, 2, seed=seed) for seed in (0, 1))
    for rows in (old, new):
        rows[np.arange(8), np.arange(8)] = np.nan
    model = el.PCA(2, scale=True).fit(old)
    assert "splits" in el.check(old, model).items[3].measured
    assert el.check(new, model).items[3].status == "fail"


def test_item_4_finds_a_series_without_a_time_column_and_takes_no_sorted_table_for_one():
    rows = low_rank(600, 8, 2, 0.3)
    series = lfilter([1], [1, -0.8], rows, axis=0)
    assert "blocks of time" in item(el.check(series), 4).measured
    by_class = rows + np.repeat(5 * rows[:4], 150, axis=0)
    for table in (rows, by_class, rows[np.argsort(rows[:, 0])], load_iris().data):
        assert "random splits" in item(el.check(table), 4).measured
    assert "random splits" in item(el.check(series, ordered=False), 4).measured


def test_item_4_is_much_the_same_on_a_sample_that_holds_few_of_the_rare_values(monkeypatch):
    rng = np.random.default_rng(0)
    rows = low_rank(8000, 10, 2, 0.5)
    rows[:, 0] *= 1e-4
    rows[rng.choice(8000, 8, replace=False), 0] = 1
    model = fit_pca(rows, 2, scale=True)
    ratio = partial(generalisation.split_excess, model, rows, ordered=False, fit=None)
    assert ratio(random_state=0).ratio < 1.2
    monkeypatch.setattr(generalisation, "split_size", lambda *_: 1500)
    assert max(ratio(random_state=seed).ratio for seed in range(8)) < 1.5


def test_item_4_gives_the_number_of_components_that_few_rows_do_determine():
    rng = np.random.default_rng(0)
    rows = low_rank(60, 150, 2, 1.0) * rng.standard_t(2.5, (60, 1))
    action = item(el.check(rows, n_components=25), 4).action
    k = int(re.search(r"n_components=(\d+)", action)[1])
    assert "described by 25 components" in action
    assert item(el.check(rows, n_components=k), 4).status == "pass"


def test_item_4_advises_no_fewer_components_than_the_target_needs(shared):
    beer = el.analyze(shared / "data/tables/beer_nir.csv", target="Extract")
    assert "The target needs" in item(beer.checklist, 4).action


@pytest.mark.parametrize("seed", range(5))
def test_the_column_that_moved_is_blamed_and_not_its_neighbour(seed):
    rng = np.random.default_rng(seed)
    rows = rng.standard_normal((500, 3)) @ rng.standard_normal((3, 6))
    rows += 0.3 * rng.standard_normal(rows.shape)
    model = fit_pca(rows, 3)
    for column in np.flatnonzero((model.components**2).sum(axis=0) < 0.95):
        moved = rows + 20 * np.eye(6)[column]
        assert generalisation.new_rows_excess(model, rows, moved).column == column
