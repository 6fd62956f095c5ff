"""Whether a table is only noise: a test that its columns are independent.

The rules for k are no such test. Each calls some noise a component, in small tables up to half of
the time.
"""

import numpy as np

from eigenlens.core.decomposition import Decomposition
from eigenlens.core.rank.rules import Spectrum, noise_eigenvalues

_DEVIATIONS = 2.75  # the two statistics are skewed, and together pass this in about 1 table of 100


def are_independent(whole: Decomposition, observed: float = 1.0) -> bool:
    """Test a model of all components, fitted to this `observed` share of a table's cells.

    The correlations' sum of squares shows several weak components (Schott, 2005), and their largest
    eigenvalue a single one.
    """
    root = whole.loadings[:, ~whole.constant]
    root = root / np.maximum(np.linalg.norm(root, axis=0), 1e-300)
    products, p = root @ root.T, root.shape[1]
    # A correlation rests on the rows that have both cells. EM shrinks those of a wide table.
    dof = whole.n_rows - 1 - (1 - observed**2) * max(whole.n_rows - 1 - p, 0)
    if p < 2 or dof < 2:
        return False
    ratio = max(float((products**2).sum()) - p, 0.0) * dof / (p * (p - 1))  # 1 by chance
    spread = 4 * (dof - 1) / (dof + 2) / (p * (p - 1)) / 9  # of its cube root, which is near normal
    if np.cbrt(ratio) > 1 - spread + _DEVIATIONS * np.sqrt(spread):
        return False
    largest = np.linalg.eigvalsh(products)[-1:]
    limit = noise_eigenvalues(Spectrum(largest, dof + 1, p, np.ones(p)), _DEVIATIONS)
    return bool(largest[0] <= limit[0])
