"""Tell a spectrum, whose columns are neighbours on one axis, from a table of separate sensors."""

import re
from collections.abc import Sequence

import numpy as np

from eigenlens.core.blocks import Floats

_WAVELENGTH = re.compile(r"\s*(\d+(?:[.,]\d+)?)\s*(?:nm|[µμu]m|cm-1|cm⁻¹|hz|khz|ppm)?\s*", re.I)


def spectral_axis(variables: Sequence[str], loadings: Floats) -> Floats | None:
    """Each variable's place in a spectrum (NaN for a stray column), or None if they are none.

    Spectra have ordered numbers for names, or else a first loading that runs smoothly.
    """
    if len(variables) < 30:
        return None
    found = [_WAVELENGTH.fullmatch(name) for name in variables]
    places = np.array([float(match[1].replace(",", ".")) if match else np.nan for match in found])
    steps = np.diff(places[np.isfinite(places)])
    counter = np.array_equal(places - places[0], np.arange(len(places))) and places[0] <= 1
    if len(steps) > 0.9 * len(places) and abs(np.sign(steps).sum()) == len(steps) and not counter:
        return places
    smooth = np.sum(np.diff(loadings[0]) ** 2) < 0.05 * len(variables) * np.var(loadings[0])
    return np.arange(1.0, len(variables) + 1) if smooth and len(variables) >= 60 else None
