"""What a Gaussian says about a row's missing cells, given those that are present."""

from collections.abc import Iterator

import numpy as np

from eigenlens.core.blocks import Floats

_MOST_CELLS = 1 << 21  # of the stacked systems that are solved together
_GATHER_COST = 30  # of a gathered cell, in cells of a matrix product


def completed(rows: Floats, precision: Floats, noise: Floats | None = None) -> Floats:
    """Centred rows with each gap at its conditional mean.

    With `noise` drawn from N(0, precision), the gaps are draws from their conditional law instead.

    >>> completed(np.array([[2.0, np.nan]]), np.linalg.inv([[1.0, 0.5], [0.5, 1.0]]))
    array([[2., 1.]])
    """
    gaps = np.isnan(rows)
    filled = np.where(gaps, 0.0, rows)
    for group, missing, covariance in _gap_groups(gaps, precision):
        cells = group[:, None], missing
        # Gathering the gaps' own rows of the precision beats the whole product while they are few.
        if len(missing) == 1:
            pull = filled[group] @ precision[missing[0]].T
        elif _GATHER_COST * missing.shape[1] < len(precision):
            pull = np.matvec(precision[missing], filled[group])
        else:
            pull = np.take_along_axis(filled[group] @ precision, missing, axis=1)
        if noise is not None:
            pull += noise[cells]
        filled[cells] = -np.matvec(covariance, pull)
    return filled


def own_precisions(gaps: np.ndarray, precision: Floats) -> Floats:
    """For each cell, one over its variance given the other cells that its row has."""
    own = np.tile(precision.diagonal(), (len(gaps), 1))
    for group, missing, covariance in _gap_groups(gaps, precision):
        links = precision[missing]
        own[group] -= (links * (covariance @ links)).sum(axis=1)
    return np.where(gaps, np.inf, np.maximum(own, 1e-12))


def _gap_groups(
    gaps: np.ndarray, precision: Floats
) -> Iterator[tuple[np.ndarray, np.ndarray, Floats]]:
    """Rows with equally many gaps, those gaps' columns, and the gaps' conditional covariances.

    Where the rows share their columns, as while a sensor is silent, one system serves them all.
    """
    counts = gaps.sum(axis=1)
    for count in sorted(set(counts.tolist()) - {0}):
        group = np.flatnonzero(counts == count)
        missing = np.nonzero(gaps[group])[1].reshape(-1, count)
        shared = len(group) == 1 or bool((missing == missing[0]).all())
        size = len(group) if shared else max(1, _MOST_CELLS // (count * len(precision)))
        for start in range(0, len(group), size):
            columns = missing[:1] if shared else missing[start : start + size]
            systems = precision[columns[:, :, None], columns[:, None, :]]
            yield group[start : start + size], columns, np.linalg.inv(systems)
