"""Find rows that are not independent, and so must not vouch for each other in cross-validation."""

import numpy as np

from eigenlens.core.blocks import Floats, Rows, is_sparse

_MIN_AUTOCORRELATION = 0.25
_CHANCE = 3.0  # standard errors of an autocorrelation, which are 1 / √n each
_MAX_CELLS, _MAX_COLUMNS = 2_000_000, 200
_SHORTEST_STRETCH, _MIN_STRETCHES, _MAX_STRETCHES = 25, 4, 40
_STRETCHED_CELLS = 500_000
_MAX_LEVELS = 10
_BLOCKS_A_CLASS = 5
_MAX_REPLICATES, _MAX_COMPARED, _PROBED = 12, 20_000, 200
_GAP = 0.25  # a row's replicates are at most this share as far from it as the next row
_MIN_REPLICATED = 0.5  # of the rows; chance gives a third such a gap on a line, and 7% on a plane


def repeats(rows: Rows) -> np.ndarray | None:
    """A number for each row, the same for equal rows; None if no row repeats.

    Columns of a few levels each repeat their combinations by nature, and new rows will too.
    """
    weights = np.random.default_rng(0).uniform(1, 2, rows.shape[1])
    if is_sparse(rows):
        sums = rows @ weights
    else:  # BLAS may round equal rows differently
        sums = np.einsum("ij,j->i", np.nan_to_num(rows, nan=np.pi), weights)
    distinct, numbers = np.unique(sums, return_inverse=True)
    if len(distinct) == len(sums) or (not is_sparse(rows) and _fills_a_grid(rows, len(distinct))):
        return None
    return numbers


def replicates(rows: Rows) -> np.ndarray | None:
    """A number for each row, the same for repeated measurements of one thing; None if few are.

    Those differ a little, or in which cells they lack, but far less than other rows do.
    """
    n_rows = rows.shape[0]
    if is_sparse(rows) or not 2 * _MAX_REPLICATES < n_rows <= _MAX_COMPARED:
        return None
    columns = rows[:, :: 1 + rows.shape[1] // _MAX_COLUMNS]
    standard, seen = _standardised(columns), (~np.isnan(columns)).astype(np.float64)
    probed = _nearest_replicates(standard, seen, np.arange(0, n_rows, 1 + n_rows // _PROBED))
    if np.mean(probed.min(axis=1) < probed.max(axis=1)) < _MIN_REPLICATED:
        return None
    blocks = np.array_split(np.arange(n_rows), 1 + n_rows // _PROBED)
    numbers = np.concatenate([_nearest_replicates(standard, seen, b).min(axis=1) for b in blocks])
    return None if _fills_a_grid(rows, len(np.unique(numbers))) else numbers


def is_autocorrelated(rows: Rows, target: Floats | None = None, *, classes: bool = False) -> bool:
    """Whether neighbouring rows are alike, beyond what sorting the table explains.

    Rows sorted by class, by the target or by one variable are alike in that and are no series.
    """
    if is_sparse(rows) or not rows.size:
        return False
    columns = rows[:, :: 1 + rows.shape[1] // _MAX_COLUMNS]
    if target is None:
        return (
            _within_stretches(columns[: _STRETCHED_CELLS // columns.shape[1]])
            > _MIN_AUTOCORRELATION
        )
    head = slice(_MAX_CELLS // columns.shape[1])
    columns, target = _standardised(columns[head]), target[head]
    limit = max(_MIN_AUTOCORRELATION, _CHANCE / np.sqrt(len(target)))
    if classes:
        return _autocorrelation(_within_classes(columns, target.astype(np.intp))) > limit
    both = np.column_stack([columns, _standardised(target[:, None])])
    rest, sorted_by = _without_sorting(both)
    target_follows = sorted_by[-1] or _autocorrelation(rest[:, -1:]) > limit
    return bool(target_follows and _autocorrelation(rest[:, :-1]) > limit)


def class_blocks(classes: np.ndarray) -> np.ndarray:
    """Cut each class into blocks of consecutive rows, so that no fold takes a whole class.

    >>> class_blocks(np.repeat([0, 1], [10, 5])).tolist()
    [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9]
    """
    sizes = np.bincount(classes)
    rank = np.argsort(np.argsort(classes, kind="stable")) - (np.cumsum(sizes) - sizes)[classes]
    return np.asarray(_BLOCKS_A_CLASS * classes + _BLOCKS_A_CLASS * rank // sizes[classes])


def joined_groups(*groupings: np.ndarray | None) -> np.ndarray | None:
    """Rows that any of these groupings holds together share a number.

    >>> joined_groups(np.array([0, 0, 1, 2]), None, np.array([0, 1, 1, 2])).tolist()
    [0, 0, 0, 1]
    """
    given = [groups for groups in groupings if groups is not None]
    if len(given) < 2:
        return given[0] if given else None
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n_rows = len(given[0])
    pairs = [np.unique(groups, return_index=True, return_inverse=True)[1:] for groups in given]
    leaders = np.concatenate([first[own] for first, own in pairs])
    links = np.ones(len(leaders)), (np.tile(np.arange(n_rows), len(given)), leaders)
    return np.asarray(connected_components(coo_array(links, (n_rows, n_rows)), directed=False)[1])


def _nearest_replicates(standard: Floats, seen: Floats, chosen: np.ndarray) -> np.ndarray:
    """For each chosen row, the rows before the last wide gap in its distances, padded with itself.

    Two rows are compared on the cells that both have, if those are over half of all.
    """
    own, own_seen = standard[chosen], seen[chosen]
    shared = own_seen @ seen.T
    sums = own**2 @ seen.T + own_seen @ (standard**2).T - 2 * own @ standard.T
    squares = np.where(2 * shared > seen.shape[1], np.maximum(sums, 1e-9), np.inf)
    squares /= np.maximum(shared, 1)
    squares[np.arange(len(chosen)), chosen] = np.inf
    nearest = np.argpartition(squares, range(_MAX_REPLICATES), axis=1)[:, :_MAX_REPLICATES]
    ranked = np.take_along_axis(squares, nearest, axis=1)
    gaps = (ranked[:, :-1] < _GAP**2 * ranked[:, 1:]) & np.isfinite(ranked[:, 1:])
    within = np.logical_or.accumulate(gaps[:, ::-1], axis=1)[:, ::-1]
    return np.column_stack([chosen, np.where(within, nearest[:, :-1], chosen[:, None])])


def _fills_a_grid(rows: Floats, n_distinct: int) -> bool:
    combinations = 1
    for column in rows.T:
        levels = len(np.unique(column))
        combinations *= levels
        if levels > _MAX_LEVELS or combinations > 4 * n_distinct:
            return False
    return True


def _standardised(columns: Floats) -> Floats:
    """With zero for a missing value, and throughout a constant column."""
    cells = np.ma.masked_invalid(columns.astype(np.float64))
    return np.asarray(((cells - cells.mean(axis=0)) / cells.std(axis=0)).filled(0.0))


def _without_sorting(standard: Floats) -> tuple[Floats, np.ndarray]:
    """What the columns that the rows are sorted by leave unexplained, and which those are."""
    steps = np.diff(standard, axis=0)
    sorted_by = np.asarray((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0))
    keys = standard[:, sorted_by & steps.any(axis=0)][:, -2:]
    return standard - keys @ np.linalg.lstsq(keys, standard)[0], sorted_by


def _within_stretches(columns: Floats) -> float:
    """The median autocorrelation of short stretches, most of which lie within any one class."""
    count = min(len(columns) // _SHORTEST_STRETCH, _MAX_STRETCHES)
    if count < _MIN_STRETCHES:
        return 0.0
    stretches = np.array_split(_without_sorting(_standardised(columns))[0], count)
    return float(np.median([_autocorrelation(part - part.mean(axis=0)) for part in stretches]))


def _within_classes(columns: Floats, classes: np.ndarray) -> Floats:
    sums = np.array([np.bincount(classes, column) for column in columns.T]).T
    return np.asarray(columns - (sums / np.maximum(np.bincount(classes), 1)[:, None])[classes])


def _autocorrelation(centred: Floats) -> float:
    """At a lag of one row, averaged over the standardised columns that have any variance left."""
    squares = np.sum(centred**2, axis=0)
    live = squares > 1e-9 * len(centred)
    products = np.sum(centred[1:] * centred[:-1], axis=0)
    return float(np.mean(products[live] / squares[live])) if live.any() else 0.0


def effective_count(series: Floats) -> float:
    """How many independent values would give as sure a mean, by the lag-one autocorrelation.

    >>> round(effective_count(np.repeat([1.0, -1.0], 50)), 1)
    1.5
    """
    lagged = max(_autocorrelation(_standardised(series[:, None])), 0.0)
    return len(series) * (1 - lagged) / (1 + lagged)
