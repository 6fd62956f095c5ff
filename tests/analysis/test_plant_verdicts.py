"""What a process engineer or a chemist expects to read about their own kinds of table."""

import numpy as np
import polars as pl
import pytest

import eigenlens as el
from tests.planted import low_rank


@pytest.fixture(autouse=True)
def without_figures(monkeypatch):
    monkeypatch.setattr(el.Analysis, "_page", "")


def said(result):
    return " ".join(map(str, result.findings))


def test_a_fleet_names_its_rows_by_unit_and_cycle_wherever_its_numbers_start(run):
    rows = low_rank(240, 5, 1, 0.3)
    rows[47, 2] += 40
    fleet = {"unit": np.repeat(np.arange(51, 59), 30), "cycle": np.tile(np.arange(1, 31), 8)}
    pl.DataFrame(fleet).hstack(pl.DataFrame(rows)).write_csv("fleet.csv")
    result = el.analyze("fleet.csv")
    assert len(result.origin.columns) == 5
    assert "The furthest out is unit 52 cycle 18:" in said(result)
    assert el.read_table("fleet.csv", exclude_rows="unit 52 cycle 18").n_rows == 239


def test_an_upset_is_told_as_a_spell_and_scattered_spikes_are_not():
    upset, spiky = low_rank(400, 8, 2, 0.3), low_rank(400, 8, 2, 0.3)
    wild = 6 * np.random.default_rng(0).standard_normal((25, 8))
    upset[200:225] += wild
    spiky[::16] += wild
    assert "the longest from row 201 to row 225." in said(el.analyze(upset, 2))
    assert "spells" not in said(el.analyze(spiky, 2))


def test_coarse_readings_are_no_curved_shape_and_no_outliers():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((900, 8))
    rows[:, 3:] = (0.45 * rows[:, 3:]).round()
    assert el.advise(rows).method == "pca"


def test_a_band_that_gives_the_target_is_named_and_is_no_leak():
    rng = np.random.default_rng(0)
    places, sugar = np.arange(1000, 2000, 8), rng.uniform(5, 15, 48)
    peaks = np.exp(-(((places - np.array([[1150], [1600]])) / [[90], [20]]) ** 2))
    spectra = np.column_stack([rng.normal(0, 3, 48), 0.02 * sugar]) @ peaks
    spectra += rng.normal(5, 0.003, spectra.shape)
    table = pl.DataFrame(spectra, schema=list(map(str, places))).with_columns(糖度=sugar)
    found = said(el.analyze(table, scale=False, target="糖度"))
    assert "糖度 follows the band from 15" in found
    assert ("exclude" in found, "units distort" in found) == (False, False)
    many = pl.DataFrame(rng.normal(size=(200, 40)), schema=list(map(str, places[:40])))
    assert "mean of" not in said(el.analyze(many, preprocess="savgol:11:2:1"))


def test_a_common_drift_is_not_called_a_relation_to_the_target():
    walks = np.random.default_rng(3).standard_normal((500, 6)).cumsum(axis=0)
    assert np.abs(np.corrcoef(walks.T)[0, 1:]).max() > 0.5
    assert "Of the columns" not in said(el.analyze(walks[:, 1:], target=walks[:, 0]))


def test_a_total_is_advised_to_be_supplementary(run):
    rows = low_rank(80, 5, 2, 0.5)
    pl.DataFrame(rows).with_columns(合计=rows.sum(axis=1)).write_csv("t.csv")
    assert "--supplementary 合计" in " ".join(run("analyze", "t.csv", "--json").json["findings"])
    mended = run("analyze", "t.csv", "--supplementary", "合计", "--json").json
    assert "is the sum of" not in " ".join(mended["findings"])


def test_no_command_is_printed_without_its_reason_and_none_is_advised_twice(run):
    pl.DataFrame(low_rank(200, 12, 2, 0.02)).write_csv("redundant.csv")
    assert "Consider feature selection." in run("analyze", "redundant.csv").out
    rows = low_rank(300, 8, 2, 0.3)
    rows[:20, :2] += 60 * np.random.default_rng(0).standard_normal((20, 1)) * [1, -1]
    found = said(el.analyze(rows, 2, scale=False))
    assert ("method='robust'" in found, "Try robust" in found) == (True, False)


def test_a_tail_that_leaves_the_loadings_alike_does_not_fail_the_model(shared):
    path = shared / "data/plants/turbofan/train.csv.gz"
    rows = el.read_table(path).values
    usual = el.PCA(1).fit(rows).components_[0] * (np.arange(17) != 5)
    assert np.linalg.norm(usual) > 0.99  # the two-valued s6, which makes the outliers, has no say
    result = el.analyze(path)
    assert (result.checklist.passed, result.advice.method) == (True, "pca")


def test_the_condition_that_is_advised_leaves_the_group_out(run):
    rows = low_rank(500, 6, 2, 0.5)
    rows[::25] += 14 * rows.std(axis=0) * [1, -1, 0, 0, 1, 0]
    names = ["炉 温", "b", "c", "d", "e", "f"]
    pl.DataFrame(rows, schema=names).with_columns(copy=2 * pl.col("炉 温")).write_csv("t.csv")
    action = run("check", "t.csv", "--json").json["items"][6]["action"]
    mended = run("check", "t.csv", "--where", action.split('"')[1], "--json").json
    assert (mended["passed"], "480 rows" in mended["subject"]) == (True, True)
    found = said(el.analyze("t.csv"))
    assert not ("炉 温 averages" in found and "copy averages" in found)


def test_a_column_is_blamed_for_unseen_rows_only_if_it_is_to_blame(shared):
    spread = el.check(shared / "data/tables/wafer_secom_slice.csv", n_components=0.8).items[3]
    assert (spread.status, "Sensor" in spread.action) == ("fail", False)
    server = np.load(shared / "data/asd/omi-1.npz")["train"]
    assert "most of all in x2" in el.check(server).items[3].action
    assert el.check(np.delete(server, 1, axis=1)).items[3].status == "pass"


def test_sensors_that_stopped_early_fail_the_check_and_one_lab_value_does_not(run):
    rows = low_rank(300, 7, 2, 0.3)
    pl.DataFrame(rows).write_csv("old.csv")
    run("fit", "old.csv", "-o", "m.npz")
    for n_stopped, status in ((1, 0), (5, 1)):
        rows[3:, :n_stopped] = np.nan
        pl.DataFrame(rows, nan_to_null=True).write_csv("new.csv")
        assert run("check", "m.npz", "new.csv").status == status
        scored = run("transform", "m.npz", "new.csv", "-o", f"{n_stopped}.csv")
        assert ("5 of 7 columns have no value" in scored.out + scored.err) == bool(status)


def test_a_turn_that_takes_many_rows_says_how_many():
    rows = low_rank(400, 8, 2, 0.3)
    rows[:48, :2] += 60 * np.random.default_rng(0).uniform(1, 9, (48, 1)) * [1, -1]
    assert "Leaving out the outlying 12% of the rows" in said(el.analyze(rows, 2, scale=False))


@pytest.mark.parametrize("seed", range(6))
def test_clean_clusters_hold_no_row_beyond_chance(seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(900, 4)) + 5 * np.eye(4)[rng.integers(0, 3, 900)]
    assert "further out than chance" not in said(el.analyze(rows, 3))


def test_noise_is_said_once_and_a_tie_gives_both_shares():
    noise = np.random.default_rng(1).standard_normal((200, 5))
    assert said(el.analyze(noise)).count("little to summarise") == 1
    unrelated = np.linalg.qr(noise[:14] - noise[:14].mean(axis=0))[0][:, :2]
    pairs = np.repeat(5 * unrelated, 3, axis=1) + 0.2 * np.random.default_rng(0).random((14, 6))
    second = np.linalg.eigvalsh(np.corrcoef(pairs.T))[-2] / 6
    assert f"PC2 holds {second:.0%}, too close" in said(el.analyze(pairs, 2))


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_slices_of_one_cloud_are_weak_clusters_and_real_ones_are_not(rank):
    cloud = low_rank(600, 6, rank, 0.2)
    assert "weak clusters" in said(el.analyze(cloud, cluster=True))
    cloud[:250] += 5 * cloud.std(axis=0)
    assert "separated clusters" in said(el.analyze(cloud, cluster=True))
