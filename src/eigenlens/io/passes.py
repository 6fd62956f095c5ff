"""One pass over one sheet. It needs nothing of the other sheets, so it can run anywhere."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, replace
from itertools import starmap
from typing import Any, TypeAlias

from eigenlens.errors import InputError, listing
from eigenlens.io.files import about
from eigenlens.io.findings import Findings
from eigenlens.io.formats.sheet import Header, Sheet
from eigenlens.io.infer.answers import coded
from eigenlens.io.infer.column_stats import ColumnStats
from eigenlens.io.infer.junk_rows import observations
from eigenlens.io.infer.quantities import without_units
from eigenlens.io.infer.units import check_units
from eigenlens.io.oddities import Oddity
from eigenlens.io.plan import ReadConfig, ReadPlan, named_as_saved
from eigenlens.io.rows import Block
from eigenlens.messages import tr
from eigenlens.table.table import Table

Opener: TypeAlias = Callable[[], Sheet]
Read: TypeAlias = tuple[Block, list[Oddity], float]


def opened(opener: Opener, config: ReadConfig) -> Sheet:
    """A sheet, under the model's names if there is a model."""
    sheet = opener()
    with about(sheet.name):
        sheet = named_as_saved(sheet, config.saved) if config.saved else coded(sheet, config.scales)
    return without_units(sheet, config.units)


def blocks(sheet: Sheet, numeric: frozenset[int], config: ReadConfig) -> Iterator[Read]:
    """A sheet's observations, what was odd about them, and the share read."""

    def read(i: int, piece: Any) -> Read:
        part, scoring = sheet.parse(piece, numeric), config.saved is not None
        found = observations(
            part, sheet, config.options.na, keep_blank=scoring, first=i == 0, alone=False
        )
        return *found, part.done

    with about(sheet.name):
        pieces = enumerate(sheet.pieces())
        for block, oddities, done in _ahead(read, pieces) if numeric else starmap(read, pieces):
            ended = any(oddity.kind == "second table" for oddity in oddities)
            yield block, oddities, 1.0 if ended else done
            if ended:
                return


@dataclass(frozen=True)
class Pass:
    """Reads sheets by one plan, with their columns in the order of the `first` sheet's `header`."""

    plan: ReadPlan
    config: ReadConfig
    first: str
    header: Header
    several: bool
    with_stats: bool

    def findings(self) -> Findings:
        """Nothing found yet."""
        width = len(self.header.names)
        stats = ColumnStats(width, self.config.sentinels) if self.with_stats else None
        return Findings(width, stats, self.plan.clock)

    def tables(self, sheet: Sheet, findings: Findings) -> Iterator[tuple[Table, float]]:
        """A sheet's batches, each with the share read. `findings` takes note of them."""
        order, units = self._order(sheet), self.header.units
        with about(sheet.name):
            check_units(
                sheet.header.units, {n: units.get(n, "") for n in self.plan.columns}, self.first
            )
        wanted = zip(self.header.names, order, strict=True)
        numeric = frozenset(j for name, j in wanted if j is not None and name in self.plan.numeric)
        findings.begin(sheet, several=self.several)
        for block, oddities, done in blocks(sheet, numeric, self.config):
            findings.record(oddities, sheet)
            if len(block.lines):
                findings.add(block := block.arranged(order), self.plan, sheet)
                table = self.plan.table(block)
                if sheet.held is not None:
                    table = replace(table, held=sheet.held[block.lines - 1][:, self.plan.measured])
                yield table, done

    def _order(self, sheet: Sheet) -> list[int | None]:
        names, place = self.header.names, {name: j for j, name in enumerate(sheet.header.names)}
        traces = (self.header.unnamed | sheet.header.unnamed) - set(self.plan.schema.names())
        odd = (place.keys() ^ set(names)) - traces
        if odd or (sheet.header.positional and len(place) != len(names)):
            raise InputError(
                tr(
                    "{file} and {first_file} are to be one table, but only one of them has "
                    "{columns}",
                    file=sheet.name,
                    first_file=self.first,
                    columns=listing(map(repr, sorted(odd))) or tr("its last column"),
                )
            )
        return [place.get(name) for name in names]


def _ahead(read: Callable[[int, Any], Read], pieces: Iterable[tuple[int, Any]]) -> Iterator[Read]:
    """Read two pieces ahead: parsing has stretches that keep only one core busy."""
    coming: deque[Future[Read]] = deque()
    with ThreadPoolExecutor(2) as pool:
        for piece in pieces:
            # The context holds the language of messages, and what they call a setting.
            coming.append(pool.submit(copy_context().run, read, *piece))
            if len(coming) > 2:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
