"""Rebuild rows from the components that stand above the noise."""

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.rules import NComponents

_ROWS_A_COLUMN = 3
_MAX_NULL = 0.2
_QUIETEST = 0.1


def denoised(rows: Floats, n_components: NComponents, scale: bool | None) -> Floats:
    """The rows rebuilt from `n_components` components; None chooses them from the noise level.

    With `scale` None each column is measured in units of its own noise. That is what a threshold
    for noise assumes, and it makes the result independent of the columns' units.
    """
    rule = n_components or "gavish-donoho"
    if scale is not None:
        axes = fit_pca(rows, rule, scale=scale)
        return axes.rebuild(axes.scores(rows))
    tall = len(rows) >= _ROWS_A_COLUMN * rows.shape[1]
    units = _unpredictable(fit_pca(rows, scale=True)) if tall else None
    measured = units is not None
    if units is None:
        units = _left_over(rows, rule)
    rows = rows / units
    axes = fit_pca(rows, n_components if measured else rule)
    gains = _signal_shares(axes) if measured and n_components is None else np.ones(axes.k)
    axes = axes.truncated(len(gains))
    return np.asarray(axes.rebuild(axes.scores(rows) * gains) * units)


def _signal_shares(axes: Decomposition) -> Floats:
    """How much to keep of each component above unit noise (Gavish and Donoho, 2017)."""
    aspect = np.count_nonzero(~axes.constant) / axes.n_rows
    values = axes.variances[axes.variances > (1 + np.sqrt(aspect)) ** 2]
    return np.sqrt((values - aspect - 1) ** 2 - 4 * aspect) / values if values.size else np.zeros(1)


def _unpredictable(whole: Decomposition) -> Floats | None:
    """The deviation of what no other column predicts of each; None if much is predicted exactly."""
    real, varying = whole.variances > 1e-12 * whole.variances[0], ~whole.constant
    if real.sum() < (1 - _MAX_NULL) * varying.sum():
        return None
    precision = (1 / whole.variances[real]) @ np.square(whole.components[real])
    freedom = (whole.n_rows - real.sum()) / whole.dof
    return np.asarray(whole.divisor / np.sqrt(np.where(varying, precision * freedom, 1.0)))


def _left_over(rows: Floats, n_components: NComponents) -> Floats:
    """Without rows enough for that regression: what the leading components leave of each column."""
    axes = fit_pca(rows, n_components, scale=True)
    residuals = axes.residuals(rows)
    # A column's own noise is partly inside the components, in proportion to its leverage.
    outside = np.maximum(1 - np.square(axes.components).sum(axis=0), 1e-6)
    noise = np.sqrt(np.nanmean(np.square(residuals), axis=0) / outside)
    typical = float(np.median(noise[~axes.constant]))
    if typical < 1e-6:
        return axes.divisor
    return np.asarray(axes.divisor * np.maximum(noise / typical, _QUIETEST))
