import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.decomposition import PCA

import eigenlens as el
from tests.planted import low_rank


def noisy_pair(n_rows=400, n_columns=40, rank=3, level=1.0, seed=0):
    clean = low_rank(n_rows, n_columns, rank, noise=0, seed=seed)
    return clean, clean + level * np.random.default_rng(seed + 1).standard_normal(clean.shape)


@pytest.mark.parametrize(
    ("shape", "rank", "level"),
    [
        ((1000, 100), 5, 1.0),
        ((60, 900), 3, 1.0),
        ((500, 12), 2, 0.5),
        ((500, 60), 4, np.linspace(0.1, 4, 60)),
    ],
)
def test_at_least_halves_the_error(shape, rank, level):
    clean, noisy = noisy_pair(*shape, rank, level)
    assert np.std(el.denoise(noisy) - clean) < 0.5 * np.std(noisy - clean)


@given(st.integers(0, 1000))
def test_units_and_offsets_do_not_matter(seed):
    _, noisy = noisy_pair(80, 25, seed=seed)
    units = 10.0 ** np.random.default_rng(seed).integers(-6, 7, 25)
    assert_allclose(el.denoise((noisy + 50) * units) / units - 50, el.denoise(noisy), atol=1e-6)


def test_a_given_count_is_the_plain_reconstruction():
    _, noisy = noisy_pair()
    theirs = PCA(2).fit(noisy)
    expected = theirs.inverse_transform(theirs.transform(noisy))
    assert_allclose(el.denoise(noisy, 2, scale=False), expected, atol=1e-9)


def test_clean_rows_come_back_as_they_are():
    clean, _ = noisy_pair()
    assert_allclose(el.denoise(clean), clean, atol=1e-8)


def test_fills_gaps_and_keeps_constant_and_empty_columns():
    clean, noisy = noisy_pair(level=0.3)
    gaps = np.random.default_rng(2).random(noisy.shape) < 0.1
    rows = np.column_stack([np.where(gaps, np.nan, noisy), np.tile([14.62, np.nan], (400, 1))])
    result = el.denoise(rows)
    assert np.std((result[:, :40] - clean)[gaps]) < 0.15
    assert_allclose(result[:, 40:], rows[:, 40:])


@pytest.mark.parametrize(
    "convert",
    [
        np.float32,
        np.ndarray.tolist,
        sparse.csr_matrix,
        pd.DataFrame,
        lambda rows: rows.reshape(-1, 5, 8),
    ],
)
def test_returns_the_type_and_shape_it_was_given(convert):
    _, noisy = noisy_pair()
    given_rows = convert(noisy)
    result = el.denoise(given_rows)
    assert (type(result), np.shape(result)) == (type(given_rows), np.shape(given_rows))
    assert getattr(result, "dtype", None) == getattr(given_rows, "dtype", None)
    values = result.toarray() if sparse.issparse(result) else np.reshape(result, noisy.shape)
    assert_allclose(values, el.denoise(noisy), atol=1e-3)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_a_frame_keeps_its_names_and_other_columns(convert):
    _, noisy = noisy_pair()
    frame = pd.DataFrame(noisy).add_prefix("压力")
    frame.insert(3, "shift", ["day", "night"] * 200)
    result = el.denoise(convert(frame))
    assert type(result) is type(convert(frame))
    result = result if isinstance(result, pd.DataFrame) else result.to_pandas()
    assert result.columns.tolist() == frame.columns.tolist()
    assert result["shift"].tolist() == frame["shift"].tolist()
    assert_allclose(result.drop(columns="shift"), el.denoise(noisy), atol=1e-9)


def test_pandas_keeps_its_index_and_is_not_changed():
    _, noisy = noisy_pair()
    frame = pd.DataFrame(noisy, index=pd.date_range("2024", periods=400)).add_prefix("x")
    result = el.denoise(frame)
    assert result.index.equals(frame.index)
    assert_allclose(result, el.denoise(noisy), atol=1e-9)
    assert_allclose(frame, noisy)
