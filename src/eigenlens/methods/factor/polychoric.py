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
_BISECTIONS = 22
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
    for place, i in enumerate(varying[:-1], 1):
        others = varying[place:]
        counts = np.array([_crosstab(codes[:, i], codes[:, j], width) for j in others])
        found = _most_likely(counts, thresholds[i][None, :, None], thresholds[others][:, None, :])
        matrix[i, others] = matrix[others, i] = found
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
    """For each table of counts, bisect to where the likelihood's slope is zero."""
    rho = np.zeros((len(counts), 1, 1))
    for step in 0.5 ** np.arange(1, _BISECTIONS + 1):
        angle = np.arcsin(rho)
        nodes = zip(_NODES, _WEIGHTS, strict=True)
        gain = sum(weight * _density(h, k, angle * (node + 1) / 2) for node, weight in nodes)
        shares = np.maximum(_cells(ndtr(h) * ndtr(k) + gain * angle / 2), 1e-14)
        slope = np.sum(counts * _cells(_density(h, k, angle)) / shares, axis=(1, 2), keepdims=True)
        rho += step * np.sign(slope)
    return rho.ravel()


def _density(h: Floats, k: Floats, angle: Floats) -> Floats:
    """The slope of the bivariate normal distribution function in the arcsine of its correlation."""
    exponent = (h * k * np.sin(angle) - (h**2 + k**2) / 2) / np.cos(angle) ** 2
    return np.asarray(np.exp(np.maximum(exponent, -500.0)) / (2 * np.pi))


def _cells(corners: Floats) -> Floats:
    return np.diff(np.diff(corners, axis=1), axis=2)
