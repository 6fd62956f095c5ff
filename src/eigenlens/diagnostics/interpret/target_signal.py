"""Where a target's signal lies: in columns that give it away, or in discarded directions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betaincc

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.folds import SAMPLE_ROWS
from eigenlens.diagnostics.interpret.describe import band_about, describe_components
from eigenlens.diagnostics.interpret.quality import safe_divide
from eigenlens.diagnostics.interpret.suitability import MAX_COLUMNS, correlations, dense_sample
from eigenlens.diagnostics.interpret.supplementary import supplementary_variable
from eigenlens.table.spectrum import spectral_axis
from eigenlens.table.target import Target

_COPY, _FORMULA = 0.99, 0.9995  # shares of the target that one column, or several, reproduce
_MIN_MISSED = 0.1
_MAX_DIRECTIONS = 300
_MIN_ROWS = 10
_SIGNIFICANT = 0.01
_BAND_HEIGHT = 0.95  # of the peak's correlation


@dataclass(frozen=True)
class MissedDirection:
    """A discarded component, with its shares of the table's variance and of the target's."""

    label: str
    variance_share: float
    target_share: float
    phrase: str


@dataclass(frozen=True)
class Band:
    """The `peak` column that follows a target best, and in a spectrum the `span` about it."""

    peak: int
    span: slice
    correlation: float


@dataclass(frozen=True, eq=False)
class TargetFindings:
    """`leaks` are columns that reproduce the target, each alone or, if `jointly`, by a formula.

    `kept` is the share of the target's variance that a linear fit on the kept scores explains.
    A quantity has its `correlations` with the columns, and a `band` if chance cannot explain one.
    """

    name: str
    leaks: tuple[str, ...]
    jointly: bool
    kept: float
    missed: tuple[MissedDirection, ...]
    correlations: Floats | None = None
    band: Band | None = None


def locate_signal(
    model: Decomposition, rows: Rows, target: Target, labels: Sequence[str]
) -> TargetFindings:
    """Relate a target to the columns and to every direction, on a sample of its known rows."""
    known = np.flatnonzero(target.known)
    known = known[dense_sample(len(known), rows.shape[1], SAMPLE_ROWS)]
    rows, target = rows[known], target.take(known)
    if len(known) < _MIN_ROWS or np.ptp(target.values) == 0:
        return TargetFindings(target.name, (), False, 0.0, ())
    response = _response(target)
    standard = model.standardise(rows)
    # A band that gives the target is a calibration at work, and no leak.
    spectral = spectral_axis(labels, model.loadings) is not None
    leaks, jointly = ([], False) if spectral else _leaks(standard, target, response)
    kept = _explained(np.nan_to_num(model.scores(rows, whiten=True)), response)
    missed = _missed(model, rows, response, labels, kept)
    found = TargetFindings(target.name, tuple(labels[j] for j in leaks), jointly, kept, missed)
    if target.classes is not None:
        return found
    by_column = supplementary_variable(np.nan_to_num(standard), target)
    band = _band(by_column.correlations) if by_column.p_value < _SIGNIFICANT else None
    return replace(found, correlations=by_column.correlations, band=band)


def _band(by_column: Floats) -> Band:
    peak = int(np.abs(by_column).argmax())
    return Band(peak, band_about(by_column, peak, _BAND_HEIGHT), float(by_column[peak]))


def _response(target: Target) -> Floats:
    """Orthonormal columns that span the centred target, or the contrasts between its classes."""
    if target.codes is None:
        columns = target.values[:, None] / np.abs(target.values).max()
    else:
        columns = (target.codes[:, None] == np.unique(target.codes)[1:]).astype(np.float64)
    return np.linalg.qr(columns - columns.mean(axis=0))[0]


def _each_explains(columns: Floats, response: Floats) -> Floats:
    """R² of each column with the target; with classes, its share of variance between them."""
    centred = columns - columns.mean(axis=0)
    return safe_divide(((response.T @ centred) ** 2).sum(axis=0), (centred**2).sum(axis=0))


def _explained(columns: Floats, response: Floats) -> float:
    """R² of all columns together; with classes, that of the best separated contrast."""
    centred = columns - columns.mean(axis=0)
    cross = centred.T @ response
    explained = cross.T @ np.linalg.lstsq(centred.T @ centred, cross)[0]
    return float(np.clip(np.linalg.eigvalsh(explained)[-1], 0, 1))


def _leaks(standard: Floats, target: Target, response: Floats) -> tuple[list[int], bool]:
    missing = np.isnan(standard)
    filled = np.where(missing, 0.0, standard)
    alone = _each_explains(filled, response)
    for j in np.flatnonzero(missing.any(axis=0)):
        seen = np.flatnonzero(~missing[:, j])
        usable = len(seen) >= _MIN_ROWS and np.ptp(target.values[seen]) > 0
        if usable:
            alone[j] = _each_explains(standard[seen, j : j + 1], _response(target.take(seen)))[0]
    copies = [int(j) for j in np.argsort(-alone, kind="stable") if alone[j] >= _COPY]
    if copies or target.classes is not None or standard.shape[1] > MAX_COLUMNS:
        return copies, False
    formula = _best_pair(standard, response) or _formula(standard, response)
    return formula, bool(formula)


def _best_pair(standard: Floats, response: Floats) -> list[int]:
    """A difference of two columns can be the target although neither resembles it."""
    matrix = correlations(np.hstack([standard, response]))
    own, between = matrix[-1, :-1], matrix[:-1, :-1]
    free = np.where(between**2 < 1 - 1e-12, 1 - between**2, 0.0)
    both = safe_divide(own**2 + own[:, None] ** 2 - 2 * np.outer(own, own) * between, free)
    pair = [int(j) for j in np.unravel_index(both.argmax(), both.shape)]
    seen = ~np.isnan(standard[:, pair]).any(axis=1)
    if seen.sum() < _MIN_ROWS:
        return []
    values = response[seen] - response[seen].mean()
    fit = _explained(standard[seen][:, pair], values / (np.linalg.norm(values) or 1.0))
    return sorted(pair) if fit >= _FORMULA else []


def _formula(standard: Floats, response: Floats) -> list[int]:
    """The columns that an exact linear fit needs, where there are enough rows to trust one."""
    complete = ~np.isnan(standard).any(axis=1)
    if complete.sum() < 2 * standard.shape[1] + _MIN_ROWS:
        return []
    columns, values = standard[complete], response[complete, 0]
    columns, values = columns - columns.mean(axis=0), values - values.mean()
    columns = safe_divide(columns, np.linalg.norm(columns, axis=0))
    weights = np.linalg.lstsq(columns.T @ columns, columns.T @ values)[0]
    if ((values - columns @ weights) ** 2).sum() >= 1e-6 * (values @ values):
        return []
    return np.flatnonzero(np.abs(weights) > 0.01 * np.abs(weights).max()).tolist()


def _missed(
    model: Decomposition, rows: Rows, response: Floats, labels: Sequence[str], kept: float
) -> tuple[MissedDirection, ...]:
    if model.unexplained < 1e-20:
        return ()
    residuals = np.nan_to_num(model.residuals(rows)) * ~model.constant
    (n, p), contrasts = residuals.shape, response.shape[1]
    if not np.ptp(residuals, axis=0).any():
        return ()
    rest = fit_pca(residuals, max(1, min(min(n - 1, p) - model.k, _MAX_DIRECTIONS)))
    real = rest.variances > 1e-20 * model.total_variance
    explains = np.minimum(_each_explains(rest.scores(residuals), response), 1.0) * real
    chance = betaincc(contrasts / 2, (n - 1 - contrasts) / 2, explains) * rest.k
    found = np.flatnonzero((explains >= max(_MIN_MISSED, kept / 4)) & (chance < 0.001))
    found = found[np.argsort(-explains[found])][:3]
    described = describe_components(model, labels, loadings=rest.loadings[found])
    return tuple(
        MissedDirection(f"PC{model.k + i + 1}", part.share, float(explains[i]), part.phrase)
        for i, part in zip(found, described, strict=True)
    )
