"""Reduce each sensor's window features by a PCA of its own, so that a sensor can still be named."""

from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats

_FLOOR = 0.01  # the least variance of a component, in standardised units
_MAX_DEVIATIONS = 1e4


@dataclass(frozen=True, eq=False)
class Reduction:
    """A sensor's features become its "pattern": the cube root of Hotelling's T² over all of their
    principal components, which is nearly normal. The feature at `level`, its mean, is kept beside
    that, since it is how sensors are compared with each other.

    `centre` and `scale` are sensors by features, and `whitening` holds a matrix for each sensor.
    """

    centre: Floats
    scale: Floats
    whitening: Floats
    level: int | None

    @property
    def labels(self) -> tuple[str, ...]:
        return ("pattern",) if self.level is None else ("mean", "pattern")

    def apply(self, features: Floats) -> Floats:
        """Windows by features of all sensors in, and windows by their `labels` out."""
        by_sensor = features.reshape(len(features), *self.centre.shape)
        standard = ((by_sensor - self.centre) / self.scale).clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)
        scores = np.nan_to_num(standard).swapaxes(0, 1) @ self.whitening
        patterns = np.where(
            np.isnan(standard).all(axis=2), np.nan, np.cbrt(np.vecdot(scores, scores).T)
        )
        if self.level is None:
            return patterns
        return np.stack([by_sensor[..., self.level], patterns], axis=2).reshape(
            len(features), 2 * len(self.centre)
        )


def learn_reduction(features: Floats, n_sensors: int, level: int | None) -> Reduction:
    """Learn from training windows. The feature at `level` takes no part in the pattern."""
    by_sensor = features.reshape(len(features), n_sensors, -1)
    counts = np.count_nonzero(~np.isnan(by_sensor), axis=0).clip(1)
    centre = np.nansum(by_sensor, axis=0) / counts
    centred = np.nan_to_num(by_sensor - centre)
    scale = np.sqrt(np.square(centred).sum(axis=0) / counts)
    scale[scale <= 1e-12 * abs(centre)] = np.inf
    if level is not None:
        scale[:, level] = np.inf
    standard = (centred / scale).swapaxes(0, 1)
    variances, axes = np.linalg.eigh(standard.mT @ standard / len(features))
    return Reduction(centre, scale, axes / np.sqrt(variances.clip(0) + _FLOOR)[:, None], level)
