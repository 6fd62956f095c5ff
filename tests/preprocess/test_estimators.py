import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import eigenlens as el
from tests.planted import low_rank

_ORDERED = dict.fromkeys(
    ["check_methods_sample_order_invariance", "check_methods_subset_invariance"],
    "the order of the rows matters",
)


@parametrize_with_checks(
    [el.Cleaner(), el.Cleaner(1, outliers="mad")],
    expected_failed_checks=lambda cleaner: _ORDERED if cleaner.smooth > 1 else {},
)
def test_cleaner_keeps_the_estimator_contract(estimator, check):
    check(estimator)


@pytest.fixture
def frame():
    times = pd.date_range("2026-03-01", periods=100, freq="s")
    return pd.DataFrame(low_rank(100, 3, 3), times, ["温度", "flow", "level"])


def test_fences_come_from_training_rows_and_changes_are_reported(frame):
    frame.iloc[7, 0] = 500
    cleaner = el.Cleaner(1, outliers="iqr", width=5).fit(frame)
    low, high = np.percentile(frame, [25, 75], axis=0)
    assert cleaner.clipped_ == {"温度": 1}
    np.testing.assert_allclose(cleaner.transform(frame + 1e4)[0], high + 5 * (high - low))
    assert np.argwhere(cleaner.flagged(frame)).tolist() == [[7, 0]]


def test_by_default_a_lasting_fault_is_not_clipped(frame):
    assert el.Cleaner().fit(frame).transform(frame + 1e4).min() > 9_000


@pytest.mark.parametrize("estimator", [el.Cleaner(outliers="iqr"), el.WindowFeatures(16, 5)])
def test_a_saved_estimator_streams_the_batch_result(estimator, frame, tmp_path):
    batch = estimator.fit_transform(frame)
    el.save(estimator, tmp_path / "step.npz")
    live = el.load(tmp_path / "step.npz").stream()
    parts = [live.push(frame.iloc[:40, ::-1]), *map(live.push, frame.to_numpy()[40:])]
    np.testing.assert_allclose(np.vstack(parts), batch, rtol=1e-12)


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_a_pipeline_keeps_the_sensors_names(frame, output):
    windows = el.WindowFeatures(20, features=["mean", "rms"])
    chain = make_pipeline(el.Cleaner(), windows).set_output(transform=output)
    found = chain.fit_transform(frame)
    expected = frame.rolling(5, min_periods=1).median().rolling(20).mean()[19::20]
    np.testing.assert_allclose(found["温度__mean"], expected["温度"])
    assert windows.sensors_ == ["温度", "温度", "flow", "flow", "level", "level"]
    assert output == "polars" or found.index.equals(expected.index)


def test_an_infinite_reading_is_named(frame):
    frame.iloc[3, 1] = np.inf
    with pytest.raises(el.InputError, match="'flow'"):
        el.WindowFeatures().fit_transform(frame)
