"""The rows that an analysis looks at closely: all of them, or a sample and the outliers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from eigenlens.core.blocks import is_sparse
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.limits import hotelling_t2
from eigenlens.core.rank.folds import sample_rows
from eigenlens.diagnostics.outliers.unusual import RowLimits
from eigenlens.io.stream import Progress, TableStream
from eigenlens.table.table import Table, joined

MAX_CELLS = 16_000_000
MAX_ROWS = 500_000
_MIN_ROWS = 2000
_OUTLIERS = 100


@dataclass(frozen=True, eq=False)
class DiagnosticSample:
    """A uniform `sample`, and the same with the worst rows added; both are in the table's order.

    Where a table is small enough, each is the table itself, and `n_flagged` is None. `span`
    is the whole table's first and last time.
    """

    sample: Table
    with_outliers: Table
    span: np.ndarray | None
    n_flagged: int | None = None

    @property
    def sampled(self) -> bool:
        return self.n_flagged is not None


def sample_size(stream: TableStream) -> int:
    """The most rows that are held in memory for the diagnostics."""
    return max(_MIN_ROWS, min(MAX_ROWS, MAX_CELLS // len(stream.columns or stream.names)))


def diagnostic_sample(
    stream: TableStream, fit: Decomposition | None, progress: Progress = None
) -> DiagnosticSample:
    """Take a small table whole. Of a large one, keep a sample and any `fit`'s worst rows."""
    most = sample_size(stream)
    if stream.n_rows <= most or (stream.small and is_sparse(stream.read().values)):
        table = stream.read(progress)
        return DiagnosticSample(table, table, _span([table.times]))
    chosen = sample_rows(stream.n_rows, most)
    parts, spans, worst = [], [], _Worst()
    if fit is not None:
        # Without the spectrum, SPE's limit comes from the sample, which takes a pass of its own.
        known = fit.spectrum is not None
        spe = (
            np.empty(0)
            if known
            else fit.spe(diagnostic_sample(stream, None, progress).sample.values)
        )
        limits = RowLimits.of(fit, spe)
    for start, batch in _numbered(stream, progress):
        first, last = np.searchsorted(chosen, [start, start + batch.n_rows])
        parts.append(batch.take(chosen[first:last] - start))
        spans.append(_span([batch.times]))
        if fit is not None:
            worst.add(batch, start, fit, limits)
    added = [(at, row) for _, at, row in worst.rows if at not in chosen]
    places = np.append(chosen, np.array([at for at, _ in added], int))
    both = replace(joined([*parts, *(row for _, row in added)]), schema=stream.schema)
    sample = both.take(slice(len(chosen)))
    return DiagnosticSample(sample, both.take(np.argsort(places)), _span(spans), worst.n_flagged)


def _span(parts: list[np.ndarray | None]) -> np.ndarray | None:
    known = [times[~np.isnat(times)] for times in parts if times is not None]
    times = np.concatenate(known) if known else np.empty(0)
    return np.array([times.min(), times.max()]) if len(times) else None


class _Worst:
    """Counts the rows beyond a limit, and holds on to those furthest beyond."""

    def __init__(self) -> None:
        self.n_flagged = 0
        self.rows: list[tuple[float, int, Table]] = []

    def add(self, batch: Table, start: int, fit: Decomposition, limits: RowLimits) -> None:
        excess = limits.excess(hotelling_t2(fit, batch.values), fit.spe(batch.values))
        self.n_flagged += int((excess > 1).sum())
        least = self.rows[-1][0] if len(self.rows) == _OUTLIERS else 1.0
        beyond = np.flatnonzero(excess > least)
        top = beyond[np.argsort(-excess[beyond])[:_OUTLIERS]]
        found = [(float(excess[i]), start + int(i), batch.take([i])) for i in top]
        self.rows = sorted(self.rows + found, key=lambda row: -row[0])[:_OUTLIERS]


def _numbered(stream: TableStream, progress: Progress) -> Iterator[tuple[int, Table]]:
    """Batches whose rows know their numbers, which they keep in a sample."""
    start = 0
    for batch in stream.batches(progress):
        places = start + np.arange(batch.n_rows) if batch.places is None else batch.places
        yield start, replace(batch, places=places)
        start += batch.n_rows
