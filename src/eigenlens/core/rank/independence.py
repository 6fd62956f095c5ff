"""Whether a table is only noise: a test that its columns are independent.

The rules for k are no such test. Each calls some noise a component, in small tables up to half of
the time.
"""

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.rank.rules import Spectrum, noise_eigenvalues

_DEVIATIONS = 2.75  # the two statistics are skewed, and together pass this in about 1 table of 100


def are_independent(whole: Decomposition, observed: float = 1.0) -> bool:
    """Test a model of all components, fitted to this `observed` share of a table's cells.

    All the correlations together show several weak components, and their largest eigenvalue a
    single one.
    """
    root = whole.loadings[:, ~whole.constant]
    root = root / np.maximum(np.linalg.norm(root, axis=0), 1e-300)
    p = root.shape[1]
    # A correlation rests on the rows that have both cells. EM shrinks those of a wide table.
    dof = whole.n_rows - 1 - (1 - observed**2) * max(whole.n_rows - 1 - p, 0)
    if p < 2 or dof < 2:
        return False
    statistic, mean, variance = (_bartlett if dof > 2 * p else _schott)(root, dof)
    spread = variance / mean**2 / 9  # of the cube root, which is near normal
    if np.cbrt(statistic / mean) > 1 - spread + _DEVIATIONS * np.sqrt(spread):
        return False
    largest = np.linalg.eigvalsh(root @ root.T)[-1:]
    limit = noise_eigenvalues(Spectrum(largest, dof + 1, p, np.ones(p)), _DEVIATIONS)
    return bool(largest[0] <= limit[0])


def _bartlett(root: Floats, dof: float) -> tuple[float, float, float]:
    """Minus the correlations' log determinant, and its mean and variance by chance."""
    left = dof - 1 - np.arange(root.shape[1])
    statistic = -float(np.linalg.slogdet(root.T @ root)[1])
    return statistic, float(np.log(left[0] / left).sum()), float((2 / left - 2 / left[0]).sum())


def _schott(root: Floats, dof: float) -> tuple[float, float, float]:
    """The same for their sum of squares, which needs no more rows than columns (Schott, 2005)."""
    p = root.shape[1]
    mean = p * (p - 1) / dof
    return float(((root @ root.T) ** 2).sum()) - p, mean, 4 * mean * (dof - 1) / (dof * (dof + 2))
