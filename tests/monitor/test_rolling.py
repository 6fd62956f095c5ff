import json
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import eigenlens as el
from eigenlens.report.page import Page
from eigenlens.report.rolling import rolling_section
from tests.planted import aligned, by_svd, low_rank

START = np.datetime64("2026-03-01T00:00:00")


def of_rank(rank, n_rows, seed):
    """Simulated rows of 48 sensors that share `rank` sources evenly, so 90% needs them all."""
    rng = np.random.default_rng(seed)
    signal = rng.standard_normal((n_rows, rank))[:, np.arange(48) % rank]
    return signal + 0.05 * rng.standard_normal(signal.shape)


def with_gaps(rows, share):
    return np.where(np.random.default_rng(5).random(rows.shape) < share, np.nan, rows)


@pytest.mark.parametrize("gaps", [0, 0.05])
@pytest.mark.parametrize("seed", range(3))
def test_k_follows_the_rank_from_3_to_8_within_a_window_and_a_refresh(seed, gaps):
    rows = with_gaps(np.vstack([of_rank(3, 3030, seed), of_rank(8, 3000, seed + 9) + 5]), gaps)
    minutes = START + np.arange(len(rows)) * np.timedelta64(1, "m")
    history = el.RollingPCA().update(rows, minutes).history
    assert set(history["k"][(history["row"] >= 1000) & (history["row"] <= 3030)]) == {3}
    assert set(history["k"][history["row"] >= 3030 + 1000]) == {8}
    assert history["k"][history["row"] <= 3030 + 1000 + 60][-1] == 8


@pytest.mark.parametrize("rule", ["mle", 0.99])
def test_other_rules_follow_too(rule):
    rolling = el.RollingPCA(rule, window=500, refresh=250, scale=False)
    assert rolling.update(of_rank(3, 500, 0)).n_components_ == 3
    assert rolling.update(of_rank(8, 500, 1)).n_components_ == 8


@pytest.mark.parametrize(("n_rows", "covered"), [(700, 200), (707, 197), (150, 150)])
def test_the_model_is_an_svd_of_the_latest_rows(n_rows, covered):
    rows = low_rank(n_rows, 6, 4) + 1e6
    rolling = el.RollingPCA(3, window=200).update(rows).flush()
    values, axes = by_svd(rows[-covered:], scale=True)
    np.testing.assert_allclose(rolling.decomposition.variances, values[:3], rtol=1e-8)
    np.testing.assert_allclose(aligned(rolling.components_.T, axes[:3].T), axes[:3].T, atol=1e-7)


@pytest.mark.parametrize("absurd", [3.4e38, 1e300, np.inf])
def test_an_absurd_cell_leaves_with_the_window(absurd):
    rows = low_rank(500, 6, 3)
    rows[120, 2] = absurd
    found = el.RollingPCA(3, window=200).update(rows).decomposition.variances
    np.testing.assert_allclose(found, by_svd(rows[-200:], scale=True)[0][:3])


def test_rows_with_gaps_count_and_keep_the_eigenvalues():
    rows = low_rank(2000, 30, 3)
    gappy = with_gaps(rows, 0.2)
    rolling = el.RollingPCA(3, window=2000).update(gappy)
    assert rolling.to_dict()["window_rows"] == 2000
    assert rolling.to_dict()["missing_cells"] == np.isnan(gappy).sum()
    np.testing.assert_allclose(rolling.decomposition.variances, by_svd(rows, True)[0][:3], 0.03)


def test_a_sensor_that_wakes_or_dies_makes_no_jump():
    rows = low_rank(400, 5, 2) + 1e5
    rows[:150, 0] = rows[300:, 1] = np.nan
    fitted = el.RollingPCA(window=400, scale=False).update(rows).decomposition
    assert (fitted.column_variances < 1.5 * np.nanvar(rows, axis=0)).all()


def test_signs_stay_continuous_while_an_axis_turns():
    rng, rolling, seen = np.random.default_rng(0), el.RollingPCA(1, window=40, scale=False), []
    for angle in np.linspace(0, 2 * np.pi, 60):
        rolling.update(np.outer(rng.standard_normal(40), [np.cos(angle), np.sin(angle)]))
        seen.append(rolling.components_[0] @ [np.cos(angle), np.sin(angle)])
    np.testing.assert_allclose(seen, 1)


@pytest.mark.parametrize("refresh", ["1h", "60 min", timedelta(hours=1)])
def test_refreshes_follow_the_datas_clock(refresh):
    times = START + np.r_[0:150, 1000:1050] * np.timedelta64(1, "m")
    history = el.RollingPCA(refresh=refresh).update(low_rank(200, 4, 2), times).history
    assert history["row"].tolist() == [61, 121, 151, 171]
    assert (history["time"] == times[history["row"] - 1]).all()


@given(st.lists(st.integers(0, 300), max_size=6), st.sampled_from([7, "1h"]))
def test_any_chunking_and_a_saved_file_give_the_same_models(tmp_path_factory, cuts, refresh):
    rows, path = with_gaps(low_rank(300, 5, 3), 0.02), tmp_path_factory.mktemp("r") / "r.npz"
    times = START + np.arange(300) * np.timedelta64(7, "m")
    rolling = el.RollingPCA(window=90, refresh=refresh)
    for part in np.split(np.arange(300), sorted(cuts)):
        el.save(rolling.update(rows[part], times[part]), path)
        rolling = el.load(path)
    whole = el.RollingPCA(window=90, refresh=refresh).update(rows, times)
    assert rolling.to_dict() == whole.to_dict()


def test_frames_are_matched_by_name_and_bring_their_times():
    rows, times = low_rank(200, 3, 2), pd.date_range("2026-03-01", periods=200, freq="min")
    frame = pd.DataFrame(rows, times, ["温度", "b", "c"])
    later = pl.from_pandas(frame.iloc[100:, ::-1].reset_index()).with_columns(shift=pl.lit("day"))
    named = el.RollingPCA().update(frame[:100]).update(later)
    plain = el.RollingPCA().update(rows, times)
    assert named.to_dict() == plain.to_dict()
    np.testing.assert_allclose(named.transform(later), plain.transform(rows[100:]))


def test_the_file_holds_k_and_its_curve(tmp_path):
    rows, path = low_rank(200, 6, 3), tmp_path / "k.json"
    el.RollingPCA(window=200, refresh=100, path=path).update(rows)
    written, shares = json.loads(path.read_text()), by_svd(rows, scale=True)[0].cumsum() / 6
    np.testing.assert_allclose(written["cumulative_variance"], shares)
    assert written["k"] == np.argmax(shares >= 0.9) + 1
    assert [entry["row"] for entry in written["history"]] == [100, 200]
    assert [file.name for file in tmp_path.iterdir()] == ["k.json"]


def test_a_window_that_holds_still_keeps_the_last_model_and_says_so():
    rolling = el.RollingPCA(window=40).update(low_rank(40, 3, 2)).update(np.ones((80, 3)))
    assert "every column is constant" in rolling.to_dict()["notes"][0]
    page = Page("Plant", sections=[rolling_section(rolling)]).html()
    assert page.count("<svg") == 2
    assert "no refresh at row 120" in page


@pytest.mark.parametrize(
    ("use", "words"),
    [
        (lambda: el.RollingPCA(refresh="soon"), "30s, 15min"),
        (lambda: el.RollingPCA(refresh=0), "number of rows"),
        (lambda: el.RollingPCA(window=1), "rolling window"),
        (lambda: el.RollingPCA().update([1, 2]).update([1, 2, 3]), "3 columns"),
        (lambda: el.RollingPCA().update([1, 2], ["noon"]), "times must be"),
        (lambda: el.RollingPCA().update([1, 2]).components_, "not been refreshed"),
    ],
)
def test_bad_use_is_explained(use, words):
    with pytest.raises(el.InputError, match=words):
        use()


def test_a_wide_window_is_small_and_gives_the_models_of_its_rows(tmp_path):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((1200, 5)) @ rng.standard_normal((5, 500))
    rows += 0.3 * rng.standard_normal(rows.shape)
    rolling = el.RollingPCA(5, window=1000, refresh=600, scale=False).update(rows)
    el.save(rolling, tmp_path / "rolling.npz")
    assert (tmp_path / "rolling.npz").stat().st_size < 5e6
    variances = np.linalg.eigvalsh(np.cov(rows[200:].T))[::-1]
    expected = variances[:5] / variances.sum()
    np.testing.assert_allclose(
        el.load(tmp_path / "rolling.npz").explained_variance_ratio_, expected
    )
