import numpy as np
import pandas as pd
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from eigenlens.errors import InputError
from eigenlens.persist.codec import decode, encode
from eigenlens.preprocess.signals.fences import learn_fences
from eigenlens.preprocess.signals.median import rolling_median
from eigenlens.preprocess.signals.steps import Steps
from eigenlens.preprocess.signals.windows import FEATURES, Windows


def noisy(n_rows, n_columns, gaps=0.0, seed=0):
    rng = np.random.default_rng(seed)
    rows = rng.standard_normal((n_rows, n_columns))
    return np.where(rng.random(rows.shape) < gaps, np.nan, rows)


def by_pandas(rows, window):
    smooth = pd.DataFrame(rows).rolling(window, min_periods=1).median().to_numpy()
    return np.where(np.isnan(rows), np.nan, smooth)


@given(st.integers(1, 40), st.integers(1, 60), st.sampled_from([0, 0.1, 0.7]), st.integers(0, 99))
def test_median_equals_pandas(window, n_rows, gaps, seed):
    rows = noisy(n_rows, 3, gaps, seed).round(1)
    np.testing.assert_allclose(rolling_median(rows, window), by_pandas(rows, window), atol=1e-15)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("shape", "window"), [((9000, 70), 5), ((200, 900), 5), ((5000, 20), 40)])
def test_median_is_right_across_tiles_and_threads(shape, window, order):
    rows = np.array(noisy(*shape, gaps=1e-4), order=order)
    np.testing.assert_allclose(rolling_median(rows, window), by_pandas(rows, window), atol=1e-15)


def test_median_takes_integers_and_keeps_float32():
    assert rolling_median(np.array([[1], [2]]), 5).tolist() == [[1.0], [1.5]]
    assert rolling_median(np.ones((9, 2), np.float32), 5).dtype == np.float32


def test_fences_follow_their_formulas():
    rows = noisy(500, 4, gaps=0.05)
    iqr, mad = learn_fences(rows, "iqr"), learn_fences(rows, "mad", 3)
    spread = stats.iqr(rows, axis=0, nan_policy="omit")
    np.testing.assert_allclose(iqr.high, np.nanpercentile(rows, 75, axis=0) + 1.5 * spread)
    sigma = stats.median_abs_deviation(rows, scale="normal", nan_policy="omit")
    np.testing.assert_allclose(mad.low, np.nanmedian(rows, axis=0) - 3 * sigma)


@pytest.mark.parametrize("screen", ["iqr", "mad"])
def test_a_rarely_set_status_and_an_empty_column_are_not_fenced(screen):
    rows = np.column_stack([np.arange(100) == 7, np.full(100, np.nan)])
    assert not learn_fences(rows, screen).outside(rows).any()


def test_moments_equal_scipy_with_gaps_and_a_large_offset():
    rows = noisy(100, 3, gaps=0.1).round(3) + 1e6
    found = Windows(40, 30, FEATURES[:4]).measure(rows).reshape(3, 3, 4)
    for start, features in zip((0, 30, 60), found, strict=True):
        part = rows[start : start + 40]
        expected = [
            np.nanmean(part, axis=0),
            np.nanvar(part, axis=0, ddof=1),
            np.sqrt(np.nanmean(part**2, axis=0)),
            stats.kurtosis(part - 1e6, nan_policy="omit"),
        ]
        np.testing.assert_allclose(features.T, expected, rtol=1e-8)


def test_a_sine_shows_its_amplitude_and_its_crossings():
    sine = 300 + 2.5 * np.sin(2 * np.pi * 3 * np.arange(64) / 64 + 0.4)
    zcr, *amplitudes = Windows(64, 64, ("zcr", "fft")).measure(sine[:, None])[0]
    assert zcr == 6 / 63
    np.testing.assert_allclose(amplitudes, [0, 0, 2.5, *[0] * 7], atol=1e-12)
    assert Windows(4, 4, ("fft",)).measure(np.array([[1, -1, 1, -1]]).T).tolist() == [[0, 1]]


@pytest.mark.parametrize("length", [64, 50])
def test_packets_equal_pywavelets_in_frequency_order(length):
    trace = noisy(length, 1, gaps=0.1)
    bridged = pd.Series(trace[:, 0]).interpolate(limit_direction="both") - np.nanmean(trace)
    tree = pywt.WaveletPacket(np.array(bridged), "db4", "periodization", maxlevel=3)
    bands = np.array([node.data for node in tree.get_level(3, "freq")])
    found = Windows(length, 1, ("bands", "coefficients")).measure(trace)[0]
    np.testing.assert_allclose(found, [*(bands**2).sum(axis=1), *bands.ravel()], atol=1e-12)


def test_a_flat_sensor_gives_zeros_and_a_mostly_silent_one_gaps():
    rows = np.full((20, 3), 14.62)
    rows[:11, 1] = rows[:, 2] = np.nan
    flat, *silent = Windows(20, 1).measure(rows).reshape(3, -1)
    assert flat.tolist() == [14.62, 0, 14.62, *[0] * 20]
    assert np.isnan(silent).all()


@given(st.integers(1, 6), st.integers(2, 17), st.integers(1, 25), st.lists(st.integers(0, 90)))
def test_any_chunking_gives_the_batch_result_through_a_stored_carry(smooth, length, step, cuts):
    rows, steps = noisy(90, 2, gaps=0.1), Steps(smooth, Windows(length, step, FEATURES))
    whole, carry, values, ends = steps.apply(rows), None, [], []
    for start, chunk in zip([0, *sorted(cuts)], np.split(rows, sorted(cuts)), strict=True):
        part, arrays = steps.apply(chunk, carry), {}
        carry = decode(encode(part.carry, arrays), arrays)
        values.append(part.values)
        ends.extend(start + part.ends)
    np.testing.assert_allclose(np.vstack(values), whole.values, rtol=1e-12, atol=1e-14)
    assert ends == whole.ends.tolist() == list(range(length - 1, 90, step))


def test_each_output_knows_its_sensor():
    steps = Steps(windows=Windows.of(8, None, "mean, RMS"))
    assert steps.names(["温度", "b"]) == ["温度__mean", "温度__rms", "b__mean", "b__rms"]
    assert steps.sensors(2).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: Steps(0), "median's length"),
        (lambda: Windows(1, 1), "window's length"),
        (lambda: Windows(8, 2.5), "step"),
        (lambda: Windows(8, 8, ("skew",)), "skew"),
        (lambda: Windows(8, 8, wavelet="morl"), "morl"),
        (lambda: learn_fences(noisy(9, 1), "z"), "'iqr' or 'mad'"),
        (lambda: learn_fences(noisy(9, 1), "iqr", -1), "above 0"),
    ],
)
def test_bad_settings_are_named(build, words):
    with pytest.raises(InputError, match=words):
        build()
