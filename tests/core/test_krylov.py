import numpy as np
import pytest

from eigenlens.core.solvers.krylov import Operator, leading_eigenpairs


@pytest.mark.parametrize("block", [8, 24])
def test_cheap_products_do_not_let_the_basis_fill_the_space(block):
    values, asked = np.linspace(2, 1, 1500) ** 8, []

    def times(vectors):
        asked.append(len(vectors))
        return vectors * values

    found, _ = leading_eigenpairs(Operator(times, 1500, 1500), lambda _: 20, block=block)
    np.testing.assert_allclose(found, values[:20], rtol=1e-6)
    assert sum(asked) < 1400
