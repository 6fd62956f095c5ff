"""Tell a spectrum, whose columns are neighbours on one axis, from a table of separate sensors."""

import re
from collections.abc import Sequence

import numpy as np

from eigenlens.core.blocks import Floats

_WAVELENGTH = re.compile(r"\s*(\d+(?:[.,]\d+)?)\s*(?:nm|[µμu]m|cm-1|cm⁻¹|hz|khz|ppm)?\s*", re.I)
_MIN_NAMED, _MIN_SMOOTH = 20, 60  # columns
_MAX_ROUGHNESS = 0.05  # of a loading; unrelated columns give about 2


def wavelengths(names: Sequence[str]) -> Floats | None:
    """The numbers in the names (NaN for a stray column), if nearly all have one, in order.

    >>> wavelengths([f"{900 + 2 * j} nm" for j in range(30)] + ["fat"])[-2:].tolist()
    [958.0, nan]
    """
    found = [_WAVELENGTH.fullmatch(name) for name in names]
    places = np.array([float(match[1].replace(",", ".")) if match else np.nan for match in found])
    numbered = places[np.isfinite(places)]
    if len(numbered) < max(_MIN_NAMED, 0.9 * len(names)):
        return None
    steps = np.diff(numbered)
    return places if (steps > 0).all() or (steps < 0).all() else None


def spectral_axis(variables: Sequence[str], loadings: Floats) -> Floats | None:
    """Each variable's place in a spectrum (NaN for a stray column), or None if they are none.

    Spectra have wavelengths for names, or else a first loading that runs smoothly.
    """
    places, counter = wavelengths(variables), np.arange(1.0, len(variables) + 1)
    if places is not None and not any(np.array_equal(places, counter - i) for i in (0, 1)):
        return places
    if len(variables) < _MIN_SMOOTH:
        return None
    squared_steps = np.sum(np.diff(loadings[0]) ** 2)
    return (
        counter if squared_steps < _MAX_ROUGHNESS * len(variables) * np.var(loadings[0]) else None
    )
