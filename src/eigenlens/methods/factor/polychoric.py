"""Polychoric correlations: those of the normal variables behind ordered answers (Olsson, 1979).

Each item's thresholds come from its own answers, and then each pair's correlation from the rows
that hold both, by maximum likelihood.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from eigenlens.core.blocks import Floats
from eigenlens.core.eigen import eigenpairs
from eigenlens.errors import ColumnError, InputError
from eigenlens.messages import tr

MAX_LEVELS, MAX_ITEMS = 12, 300
_FAR = 10.0  # standard deviations: as good as infinity for a threshold
_BISECTIONS = 11
_PAIRS_AT_ONCE = 1000
_MIN_EIGENVALUE = 1e-6
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)


def polychoric(answers: Floats) -> Floats:
    """The correlations, items by items, of rows that may have missing values."""
    n_items = answers.shape[1]
    levels = _levels(answers)
    width = max(map(len, levels))
    codes = np.column_stack(list(map(np.searchsorted, levels, answers.T)))
    codes = np.asfortranarray(np.where(np.isnan(answers), width, codes))
    thresholds = np.array([_thresholds(item, width) for item in codes.T])
    varying = np.flatnonzero([len(found) > 1 for found in levels])
    matrix = np.eye(n_items)
    pairs = varying[np.column_stack(np.triu_indices(len(varying), 1))]
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        first, second = pairs[start : start + _PAIRS_AT_ONCE].T
        tables = [
            _crosstab(codes[:, i], codes[:, j], width) for i, j in zip(first, second, strict=True)
        ]
        h, k = thresholds[first].T[:, None], thresholds[second].T[None]
        matrix[first, second] = matrix[second, first] = _most_likely(np.dstack(tables), h, k)
    return matrix


def positive_definite(matrix: Floats) -> Floats:
    """Correlations estimated pair by pair can contradict each other: lift the low eigenvalues."""
    values, vectors = eigenpairs(matrix)
    lifted = (vectors.T * np.maximum(values, _MIN_EIGENVALUE)) @ vectors
    spread = np.sqrt(lifted.diagonal())
    return np.asarray(lifted / np.outer(spread, spread))


def _levels(answers: Floats) -> list[Floats]:
    if answers.shape[1] > MAX_ITEMS:
        raise InputError(
            tr(
                "polychoric correlations take at most {max_items} columns, and got {n_columns:,}",
                max_items=MAX_ITEMS,
                n_columns=answers.shape[1],
            )
        )
    levels = [np.unique(item[~np.isnan(item)]) for item in answers.T]
    if crowded := [j for j, found in enumerate(levels) if len(found) > MAX_LEVELS]:
        message = tr(
            "polychoric correlations are for ordered answers, and there are over {limit} different "
            "values in {{columns}}; exclude that, or use Pearson's correlations",
            limit=MAX_LEVELS,
        )
        raise ColumnError(message, crowded)
    return levels


def _thresholds(codes: np.ndarray, width: int) -> Floats:
    reached = np.bincount(codes, minlength=width)[:width].cumsum()
    return np.asarray(np.clip(ndtri(np.append(0, reached / max(reached[-1], 1))), -_FAR, _FAR))


def _crosstab(first: np.ndarray, second: np.ndarray, width: int) -> Floats:
    """Count the pairs of answers. The code `width` is a missing one."""
    side = width + 1
    cells = np.bincount(first * side + second, minlength=side**2).reshape(side, side)
    counts = cells[:width, :width].astype(float)
    if counts[:2, :2].sum() == counts.sum() > 0:  # in a 2 by 2 table, an empty cell would give ±1
        counts[:2, :2] = np.maximum(counts[:2, :2], 0.5)
    return counts


def _most_likely(counts: Floats, h: Floats, k: Floats) -> Floats:
    """For each table of counts, along the last axis, the correlation of the greatest likelihood.

    Bisection of its arcsine brackets the zero of the slope, and a straight line then finds it.
    """
    independent = _cells(ndtr(h) * ndtr(k))
    h, k = h[1:-1], k[:, 1:-1]  # the density is zero at the outermost thresholds

    def slope(angle: Floats) -> Floats:
        nodes = zip(_NODES, _WEIGHTS, strict=True)
        gain = sum(weight * _density(h, k, angle * (node + 1) / 2) for node, weight in nodes)
        shares = np.maximum(independent + _cells(_framed(gain * angle / 2)), 1e-14)
        return np.asarray(np.sum(counts * _cells(_framed(_density(h, k, angle))) / shares, (0, 1)))

    angle, rising, falling = np.zeros((3, counts.shape[2]))
    for step in np.pi / 2 ** np.arange(2, _BISECTIONS + 2):
        found = slope(angle)
        rising, falling = np.where(found > 0, [found, falling], [rising, -found])
        angle += step * np.sign(found)
    tilt = np.divide(
        rising - falling,
        rising + falling,
        np.zeros(len(angle)),
        where=np.minimum(rising, falling) > 0,
    )
    return np.asarray(np.sin(angle + step * tilt))


def _framed(inner: Floats) -> Floats:
    return np.pad(inner, [(1, 1), (1, 1), (0, 0)])


def _density(h: Floats, k: Floats, angle: Floats) -> Floats:
    """The slope of the bivariate normal distribution function in the arcsine of its correlation."""
    exponent = (h * k * np.sin(angle) - (h**2 + k**2) / 2) / np.cos(angle) ** 2
    return np.asarray(np.exp(np.maximum(exponent, -500.0)) / (2 * np.pi))


def _cells(corners: Floats) -> Floats:
    return np.diff(np.diff(corners, axis=0), axis=1)
