"""Which preprocessing a table calls for, on what evidence."""

from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from eigenlens.core.blocks import Floats, dense, is_sparse
from eigenlens.core.rank.folds import sample_rows
from eigenlens.core.series import bridged
from eigenlens.errors import InputError
from eigenlens.methods.pls.validation import held_out_squares
from eigenlens.preprocess.options import parse_treatments
from eigenlens.preprocess.treatments import treat
from eigenlens.table.holdout import plan_holdout, target_splits
from eigenlens.table.spectrum import spectral_axis
from eigenlens.table.table import Table
from eigenlens.table.target import Target

_MAX_CELLS, _MIN_SAMPLE, _MAX_SAMPLE = 200_000, 100, 2000
_MIN_ROWS = 20
_MIN_SKEW = 1.0  # Bulmer's (1979) bound of "highly skewed"
_MIN_LEVELS = 8
_MAX_NAMED = 12
_SUM_SPREAD = 0.01  # shares are printed rounded
_MIN_SCATTER = 0.8
_CALIBRATION_STEPS = ((), ("snv",), ("savgol:15:2:1",), ("snv", "savgol:15:2:1"))
_CALIBRATION_COMPONENTS = 12
_MIN_GAIN = 0.8  # a step must leave at most this share of the squared error
_MIN_CALIBRATION = 0.5


@dataclass(frozen=True)
class Suggestion:
    """Steps of `--preprocess`, and why.

    For "skewed", `before` and `after` are the median skewness of `n_columns`. For "scatter",
    `before` is the share of the variance that offset and gain make. For "calibration", `after` is
    the cross-validated R² of PLS with these steps and `scale`, and `before` that as things are.
    """

    reason: Literal["skewed", "shares", "scatter", "calibration"]
    steps: tuple[str, ...]
    before: float = 0.0
    after: float = 0.0
    n_columns: int = 0
    scale: bool | None = None


def suggest_preprocessing(table: Table, target: Target | None, *, scale: bool) -> Suggestion | None:
    """The steps that suit an untreated table, if any do."""
    if is_sparse(table.values) or table.n_rows < _MIN_ROWS or not table.columns:
        return None
    most = int(np.clip(_MAX_CELLS // len(table.columns), _MIN_SAMPLE, _MAX_SAMPLE))
    rows = dense(table.values[sample_rows(table.n_rows, most)]).astype(np.float64)
    cells = np.ma.masked_invalid(rows)
    if spectral_axis(table.columns, cells.mean(axis=0).filled(0.0)[None]) is None:
        lowest = np.fmin.reduce(table.values, axis=0)
        return _for_shares(rows, lowest) or _for_skew(cells, lowest, table.columns)
    if target is None or target.classes or target.known.sum() < _MIN_ROWS:
        return _for_scatter(bridged(rows))
    known = np.flatnonzero(target.known & ~np.isnan(table.values).all(axis=1))
    known = known[sample_rows(len(known), most)]
    return _for_calibration(bridged(dense(table.values[known])), target.take(known), scale)


def _for_shares(rows: Floats, lowest: Floats) -> Suggestion | None:
    sums = rows.sum(axis=1)
    sums = sums[~np.isnan(sums)]
    if len(lowest) < 3 or len(sums) < _MIN_ROWS or not (lowest > 0).all():
        return None
    # Columns that vary little about large means have a steady sum too.
    closed = np.ptp(sums) <= 2 * _SUM_SPREAD * sums.mean()
    closed = closed and sums.var() < 0.05 * np.nanvar(rows, axis=0).sum()
    return Suggestion("shares", ("clr",)) if closed else None


def _for_skew(
    cells: np.ma.MaskedArray, lowest: Floats, names: tuple[str, ...]
) -> Suggestion | None:
    """Logarithms, or where they fail roots, if they mend the skew of half the columns or more."""
    before = _skewness(cells)
    if 2 * (before > _MIN_SKEW).sum() < len(names):
        return None
    ranked = np.sort(cells.filled(np.nan), axis=0)
    graded = 1 + (np.diff(ranked, axis=0) > 0).sum(axis=0) >= _MIN_LEVELS
    bulk = _bulk_skewness(ranked)
    for step, allowed in (("log", lowest > 0), ("sqrt", lowest >= 0)):
        after = np.abs(_skewness(getattr(np.ma, step)(cells)))
        mended = graded & allowed & (before > _MIN_SKEW) & (bulk > 0.1) & (after < before / 2)
        harmed = after > np.maximum(np.abs(before), _MIN_SKEW)
        if 2 * mended.sum() < len(names):
            continue
        if not allowed.all() or harmed.any():
            if mended.sum() > _MAX_NAMED:
                continue
            step += ":" + ",".join(np.array(names)[mended])
        skews = float(np.median(before[mended])), float(np.median(after[mended]))
        return Suggestion("skewed", (step,), *skews, int(mended.sum()))
    return None


def _skewness(cells: np.ma.MaskedArray) -> Floats:
    standard = (cells - cells.mean(axis=0)) / cells.std(axis=0)
    return np.asarray((standard * standard * standard).mean(axis=0).filled(0.0))


def _bulk_skewness(ranked: Floats) -> Floats:
    """Kelly's, from sorted columns' deciles: a few outliers skew the moments, and not this."""
    last = (~np.isnan(ranked)).sum(axis=0) - 1
    deciles = np.rint(np.outer([0.1, 0.5, 0.9], last)).astype(np.intp)
    low, middle, high = np.take_along_axis(ranked, deciles, axis=0)
    return np.asarray((high + low - 2 * middle) / np.where(high > low, high - low, np.inf))


def _for_scatter(spectra: Floats) -> Suggestion | None:
    spectra = spectra[~np.isnan(spectra).any(axis=1)]
    if len(spectra) < _MIN_ROWS or not np.ptp(spectra, axis=1).all():
        return None
    mean = spectra.mean(axis=0)
    basis, _ = np.linalg.qr(np.column_stack([np.ones(len(mean)), mean]))
    share = float(np.sum(((spectra - mean) @ basis) ** 2) / np.sum((spectra - mean) ** 2))
    return Suggestion("scatter", ("snv",), share) if share > _MIN_SCATTER else None


def _for_calibration(spectra: Floats, target: Target, scale: bool) -> Suggestion | None:
    """Try the usual treatments, with and without scaling. The fewest steps win a near tie."""
    names, errors = [str(j) for j in range(spectra.shape[1])], {}
    try:
        splits = target_splits(plan_holdout(spectra, target)[0])
        for steps, scaled in product(_CALIBRATION_STEPS, (scale, not scale)):
            rows = treat(parse_treatments(steps), spectra, names)
            squares = held_out_squares(
                rows, target.values[:, None], splits, _CALIBRATION_COMPONENTS, scale=scaled
            )
            errors[steps, scaled] = squares.sum(axis=0).min() / (len(rows) * target.values.var())
    except InputError:
        return None
    least = min(errors.values())
    steps, scaled = next(option for option, error in errors.items() if _MIN_GAIN * error <= least)
    scores = float(1 - errors[(), scale]), float(1 - errors[steps, scaled])
    return (
        Suggestion("calibration", steps, *scores, scale=scaled)
        if scores[1] > _MIN_CALIBRATION
        else None
    )
