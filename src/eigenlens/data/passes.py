"""One pass over one sheet. It needs nothing of the other sheets, so it can run anywhere."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeAlias

from eigenlens.data.files import about
from eigenlens.data.findings import Findings
from eigenlens.data.plan import Plan, Wishes, named_as_saved
from eigenlens.data.remarks import observations
from eigenlens.data.rows import Block
from eigenlens.data.sheet import Header, Oddity, Part, Sheet
from eigenlens.data.table import Table
from eigenlens.data.tally import Tally
from eigenlens.errors import InputError, listing

Opener: TypeAlias = Callable[[], Sheet]


def opened(opener: Opener, wishes: Wishes) -> Sheet:
    """A sheet, under the model's names if there is a model."""
    sheet = opener()
    with about(sheet.name):
        return named_as_saved(sheet, wishes.saved) if wishes.saved else sheet


def blocks(
    sheet: Sheet, numeric: frozenset[int], wishes: Wishes
) -> Iterator[tuple[Block, list[Oddity], float]]:
    """A sheet's observations, what was odd about them, and the share read."""
    parts, scoring = sheet.parts(numeric), wishes.saved is not None
    with about(sheet.name):
        for i, part in enumerate(parts if sheet.small or not numeric else _ahead(parts)):
            found = observations(part, sheet, wishes.options.na, keep_blank=scoring, first=i == 0)
            yield *found, part.done


@dataclass(frozen=True)
class Pass:
    """Reads sheets by one plan, with their columns in the order of the `first` sheet's `header`."""

    plan: Plan
    wishes: Wishes
    first: str
    header: Header
    several: bool
    tallying: bool

    def findings(self) -> Findings:
        """Nothing found yet."""
        width = len(self.header.names)
        tally = Tally(width, self.wishes.fills) if self.tallying else None
        return Findings(width, tally, self.plan.clock)

    def tables(self, sheet: Sheet, findings: Findings) -> Iterator[tuple[Table, float]]:
        """A sheet's batches, each with the share read. `findings` takes note of them."""
        order = self._order(sheet)
        wanted = zip(self.header.names, order, strict=True)
        numeric = frozenset(j for name, j in wanted if j is not None and name in self.plan.numeric)
        findings.begin(sheet, several=self.several)
        for block, oddities, done in blocks(sheet, numeric, self.wishes):
            findings.record(oddities, sheet)
            if len(block.lines):
                findings.add(block := block.arranged(order), self.plan, sheet)
                yield self.plan.table(block), done

    def _order(self, sheet: Sheet) -> list[int | None]:
        names, place = self.header.names, {name: j for j, name in enumerate(sheet.header.names)}
        traces = (self.header.unnamed | sheet.header.unnamed) - set(self.plan.schema.names())
        odd = (place.keys() ^ set(names)) - traces
        if odd or (sheet.header.positional and len(place) != len(names)):
            raise InputError(
                f"{sheet.name} and {self.first} are to be one table, but only one of them has "
                f"{listing(map(repr, sorted(odd))) or 'its last column'}"
            )
        return [place.get(name) for name in names]


def _ahead(parts: Iterable[Part]) -> Iterator[Part]:
    """Parse the next part while this one is worked on."""
    remaining = iter(parts)
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, remaining, None)
        while (part := coming.result()) is not None:
            coming = pool.submit(next, remaining, None)
            yield part
