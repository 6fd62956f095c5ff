"""How far outliers, planted or the table's own, turn the leading components.

The checklist, the advice and the findings all speak from this one measurement.
"""

from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats, is_sparse
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.eigen import singular_pairs
from eigenlens.core.limits import hotelling_t2
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.folds import SAMPLE_ROWS
from eigenlens.diagnostics.interpret.bootstrap import tied_runs
from eigenlens.diagnostics.interpret.suitability import MAX_COLUMNS, dense_sample
from eigenlens.diagnostics.outliers.group import Contrast, group_contrasts, separate_group
from eigenlens.diagnostics.statement import Statement
from eigenlens.messages import speaking
from eigenlens.report.wording import row_label, row_labels
from eigenlens.table.table import Table

PLANTED_SHARE, PLANTED_DEVIATIONS = 0.1, 5.0
MAX_ANGLE = 5.0
MAX_OWN_ANGLE = 11.5
"""Its cosine is 0.98, the congruence from which two sets of loadings count as the same."""
MIN_ROWS = 10
_LEADING = 3  # the axes that people look at, and so the ones that outliers must not own
_SOME_SHARE, _DOMINANT_SHARE = 0.1, 0.4  # of a component's variance
_TAIL = 0.05  # of the rows; so many are no handful, and the reader is told
_MAX_TIED = 20
_NEAR_TIE = 0.9
_CORE = 0.75  # the share of rows, nearest the median, by which the others are judged
_FENCE = 5.0  # robust deviations; Gaussian rows almost never get that far


@dataclass(frozen=True)
class Turn:
    """The space of the first `size` components turns by `angle` degrees."""

    size: int
    angle: float


@dataclass(frozen=True, eq=False)
class OutlierSensitivity:
    """What the far rows of a table do to its axes, and what planted ones would.

    Attributes
    ----------
    rows, keys : the far rows' labels, furthest first, and the same as `exclude_rows` takes them
    group : what sets them apart, if they lie together as a population of their own
    row_share : the share of all rows that they are
    share : how much of PC1's variance they make
    own : the first turn on leaving them out that sampling cannot explain, if any
    planted : the turn that planted outliers give the leading axis; None if no axis leads
    """

    rows: tuple[str, ...]
    keys: tuple[str, ...]
    group: tuple[Contrast, ...]
    row_share: float
    share: float
    own: Turn | None
    planted: Turn | None

    @property
    def influence(self) -> Statement | None:
        """What the far rows do to the axes; None if that is little."""
        if self.own is not None:
            turn = {"rows": self.rows, "size": self.own.size, "angle": self.own.angle}
            if self.row_share > _TAIL and len(self.rows) > MIN_ROWS:
                return Statement("tail turn", row_share=self.row_share, **turn)
            return Statement("turn", **turn)
        if self.share > _DOMINANT_SHARE:
            return Statement("dominate", rows=self.rows, share=self.share)
        return None

    @property
    def turns_leader(self) -> bool:
        """Whether the table's own rows turn the leading axis, and not only later ones."""
        return bool(self.own and self.planted and self.own.size == self.planted.size)


def outlier_sensitivity(
    model: Decomposition, table: Table, random_state: int = 0
) -> OutlierSensitivity | None:
    """Refit a sample with and without outliers. None for few rows, or a large sparse table."""
    if table.n_rows < MIN_ROWS or (is_sparse(table.values) and len(table.columns) > MAX_COLUMNS):
        return None
    positions = dense_sample(table.n_rows, len(table.columns), SAMPLE_ROWS, random_state)
    standard = model.standardise(model.impute(table.values[positions]))[:, ~model.constant]
    scored = ~np.isnan(standard[:, 0])
    standard, positions, scale = standard[scored], positions[scored], model.scale is not None
    if len(standard) < MIN_ROWS or not np.ptp(standard, axis=0).any():
        return None

    def refit(changed: Floats) -> Decomposition:
        return fit_pca(changed, scale=scale, max_components=_MAX_TIED + 1)

    base, (n, p) = refit(standard), standard.shape
    k = max(1, min(model.k, n // 3, p - 1, _LEADING))
    far = far_rows(standard, k, scale=scale)
    if not np.ptp(standard[~far], axis=0).any():  # the far rows are all that there is to analyse
        far[:] = False
    group: tuple[Contrast, ...] = ()
    if (members := separate_group(standard, far)) is not None:
        far, group = members, group_contrasts(model, standard, members, table.columns)
    # Outliers can make or break a tie, so it is the other rows that say what leads.
    clean = refit(standard[~far]) if far.any() else base
    scores = base.scores(standard)[:, :k]
    shares = 1 - (scores[~far].var(axis=0) * (~far).mean()) / np.maximum(scores.var(axis=0), 1e-300)
    size, planted = _leading(clean), None
    if size < min(clean.k, n - 1):
        spoiled = refit(contaminated(standard, random_state))
        planted = Turn(size, angle(base.components[:size], spoiled.components[:size]))
    last = max(size, k if shares.max() > _SOME_SHARE else 0)
    own = _own_turn(base, clean, last) if planted else None
    outliers = positions[far][np.argsort(-(standard[far] ** 2).sum(axis=1), kind="stable")]
    labels, keys = labels_and_keys(table, outliers)
    return OutlierSensitivity(
        labels, keys, group, float(far.mean()), float(shares[0]), own, planted
    )


def labels_and_keys(table: Table, rows: np.ndarray) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What some rows are called, and the same as `exclude_rows` takes them."""
    with speaking("en"):
        keys = _labels(table, rows) if table.row_names else tuple(map(str, table.row_numbers[rows]))
    return _labels(table, rows), keys


def _labels(table: Table, rows: np.ndarray) -> tuple[str, ...]:
    names = row_labels(table) if len(rows) else None
    return tuple(row_label(names, row) for row in rows.tolist())


def _own_turn(base: Decomposition, clean: Decomposition, last: int) -> Turn | None:
    """Spaces that split a tie are arbitrary, so only those that end with a run are compared."""
    for run in tied_runs(clean.variances, clean.n_rows, _NEAR_TIE)[:-1]:
        if (size := run[-1] + 1) > last:
            break
        edge, others = clean.variances[size - 1], clean.variances[size:]
        tangent = np.sqrt(np.sum(edge * others / (edge - others) ** 2) / base.n_rows)
        turn = angle(base.components[:size], clean.components[:size])
        if turn > max(MAX_OWN_ANGLE, np.degrees(np.arctan(tangent))):
            return Turn(size, turn)
    return None


def _leading(fit: Decomposition) -> int:
    return len(tied_runs(fit.variances, fit.n_rows, _NEAR_TIE)[0])


def angle(first: Floats, second: Floats) -> float:
    """The largest angle, in degrees, between the spaces of two sets of orthonormal rows."""
    return float(np.degrees(np.arccos(min(1.0, singular_pairs(first @ second.T)[0][-1]))))


def contaminated(rows: Floats, random_state: int) -> Floats:
    """A copy in which a tenth of the rows have every cell 5 deviations to a random side."""
    rng = np.random.default_rng(random_state)
    chosen = rng.choice(len(rows), max(1, round(PLANTED_SHARE * len(rows))), replace=False)
    sides = rng.choice([-1.0, 1.0], (len(chosen), rows.shape[1]))
    changed = rows.copy()
    changed[chosen] = rows.mean(axis=0) + PLANTED_DEVIATIONS * rows.std(axis=0, ddof=1) * sides
    return changed


def far_rows(standard: Floats, k: int, *, scale: bool) -> np.ndarray:
    """One bool a row: whether it is far out, along or off the core's k components."""
    low, middle, high = np.quantile(standard, [0.25, 0.5, 0.75], axis=0)
    # A coarse or mostly idle sensor has next to no interquartile range; the floor is in deviations.
    floor = np.clip(resolution(standard), 0.1, 1.0)
    robust = (standard - middle) / (np.maximum((high - low) / 1.349, floor) if scale else 1.0)
    distances = np.einsum("ij,ij->i", robust, robust)
    core = robust[distances <= np.quantile(distances, _CORE)]
    if len(core) <= k + 1 or not np.ptp(core, axis=0).any():
        return _beyond_fence(distances)
    fit = fit_pca(core, k)
    spe = fit.squared_errors(robust)[0]
    off = _beyond_fence(spe) & (spe > 1e-12 * fit.total_variance)
    return np.asarray(off | _beyond_fence(hotelling_t2(fit, robust)))


def resolution(standard: Floats) -> Floats:
    """The usual step between each column's distinct values."""
    steps = np.diff(np.sort(standard, axis=0), axis=0)
    real = np.count_nonzero(steps > 1e-9, axis=0)
    middle = len(steps) - 1 - real // 2
    return np.asarray(np.sort(steps, axis=0)[middle, np.arange(len(middle))])


def _beyond_fence(squares: Floats) -> np.ndarray:
    """Cube roots of squared distances are nearly Gaussian (Wilson and Hilferty, 1931).

    Few rows tell their spread poorly, so their fence stands further out.
    """
    roots = np.cbrt(squares)
    middle = np.median(roots)
    spread = 1.4826 * np.median(np.abs(roots - middle))
    return np.asarray(roots > middle + _FENCE * (1 + 25 / len(roots)) * spread)
