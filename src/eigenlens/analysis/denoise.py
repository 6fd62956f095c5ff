"""Rebuild rows from the components that stand above the noise."""

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.folds import observed_columns, sample_rows
from eigenlens.core.pca import fit_pca
from eigenlens.core.rules import Keep

_FEW_COLUMNS = 20
_ROUNDS = 2
_QUIETEST = 0.1


def denoised(rows: Floats, keep: Keep, scale: bool | None) -> Floats:
    """The rows, gaps filled, from `keep` components; None chooses them from the noise level.

    With `scale` None each column is measured in units of its own noise. That is what a threshold
    for noise assumes, and it makes the result independent of the columns' units.
    """
    # The threshold reads the noise off the median eigenvalue, which in a narrow table is signal.
    narrow = rows.shape[1] < _FEW_COLUMNS and len(rows) > 2 * rows.shape[1]
    keep = keep or ("mle" if narrow else "gavish-donoho")
    if scale is not None:
        axes = fit_pca(rows, keep, scale=scale)
        return axes.rebuild(axes.scores(rows))
    units = _noise_levels(rows, keep).astype(rows.dtype)
    rows = rows / units
    axes = fit_pca(rows, keep)
    return np.asarray(axes.rebuild(axes.scores(rows)) * units)


def _noise_levels(rows: Floats, keep: Keep) -> Floats:
    """Start from the deviations, and replace them by what the components leave of each column."""
    sample = rows[sample_rows(len(rows))]
    if not _varies_alike(sample, rows):
        sample = rows
    axes = fit_pca(sample, keep, scale=True)
    units = axes.divisor
    for turn in range(_ROUNDS):
        if turn:
            axes = fit_pca(sample / units, keep)
        units = units * _relative_noise(axes, sample / (units if turn else 1.0))
    return units


def _relative_noise(axes: Decomposition, rows: Floats) -> Floats:
    residuals = axes.residuals(rows)
    counts = np.maximum(np.count_nonzero(~np.isnan(residuals), axis=0), 1)
    # A column's own noise is partly inside the components, in proportion to its leverage.
    outside = np.maximum(1 - np.square(axes.components).sum(axis=0), 1e-6)
    noise = np.sqrt(np.nansum(np.square(residuals), axis=0) / counts / outside)
    typical = float(np.median(noise[~axes.constant]))
    if typical < 1e-6 * np.sqrt(axes.column_variances.mean()):
        return np.ones(len(noise))
    return np.asarray(np.maximum(noise / typical, _QUIETEST))


def _varies_alike(sample: Floats, rows: Floats) -> bool:
    """Whether every column that varies in the rows is seen to vary in the sample."""
    varying = [np.fmax.reduce(part) > np.fmin.reduce(part) for part in (sample, rows)]
    return bool(observed_columns(sample).all() and (varying[0] == varying[1]).all())
