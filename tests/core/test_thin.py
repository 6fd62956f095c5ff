import numpy as np
import pytest
from numpy.testing import assert_allclose

from eigenlens.core import thin


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("n_rows", "n_columns", "width"), [(128, 1009, 8), (513, 700, 16), (30, 9001, 29), (9, 9, 1)]
)
def test_products_by_panels_are_the_plain_ones(monkeypatch, order, n_rows, n_columns, width):
    monkeypatch.setattr(thin, "has_small_kernels", lambda: True)
    rng = np.random.default_rng(0)
    block = np.asarray(rng.standard_normal((n_rows + 5, n_columns)), order=order)[2:-3]
    columns = rng.standard_normal((n_columns, width))
    scores = thin.times(block, columns)
    assert_allclose(scores, block @ columns, atol=1e-11)
    assert_allclose(thin.transposed_times(block, scores), block.T @ scores, atol=1e-9)
