from functools import reduce

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from eigenlens.core.moments import Moments


@given(
    cuts=st.lists(st.integers(0, 60), max_size=8),
    offset=st.sampled_from([0, 5, 1e6]),
    form=st.sampled_from([np.asarray, np.asfortranarray, sparse.csr_array]),
    diagonal=st.booleans(),
    seed=st.integers(0, 99),
)
def test_merged_parts_equal_numpys_weighted_covariance(cuts, offset, form, diagonal, seed):
    rng = np.random.default_rng(seed)
    rows, weights = rng.standard_normal((60, 4)) + offset, rng.integers(0, 4, 60)
    parts = zip(np.split(rows, sorted(cuts)), np.split(weights * 1.0, sorted(cuts)), strict=True)
    moments = reduce(Moments.merge, (Moments.of(form(r), w, diagonal=diagonal) for r, w in parts))
    expected = np.cov((rows - offset).T, fweights=weights)
    assert_allclose(moments.covariance, expected.diagonal() if diagonal else expected, atol=1e-13)
    assert_allclose(moments.mean, np.average(rows, axis=0, weights=weights), atol=1e-9)


def test_a_sample_that_misses_the_weighty_rows_does_no_harm():
    rows = np.random.default_rng(0).standard_normal((10_000, 2))
    weights = np.full(10_000, 1e-30)
    rows[1:3] += 1e8
    weights[1:3] = 1
    squares = ((rows[1] - rows[2]) ** 2) / 2
    assert_allclose(Moments.of(rows, weights).squares, squares, rtol=1e-6)
