"""Readings go through a stream's aligner to its model, in one transaction with both states."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from eigenlens.errors import InputError
from eigenlens.io.align.aligner import WAIT, AlignedRows, Aligner, TagReadings
from eigenlens.io.align.grid import FOREVER, SECOND, TimeGrid, round_step
from eigenlens.io.align.quality import is_good
from eigenlens.io.align.watermark import NEVER
from eigenlens.io.infer.times import Clock
from eigenlens.messages import tr
from eigenlens.monitor.estimator import Monitor
from eigenlens.service.feeds.payloads import Reading, read_times
from eigenlens.service.plant import Plant
from eigenlens.service.setup import Setup
from eigenlens.service.status import FeedStatus
from eigenlens.service.store.history import Batch
from eigenlens.service.stream import ServedStream
from eigenlens.table.table import Table
from eigenlens.table.time_order import ordinary_step

COUNTS = ("readings", "bad", "late", "repeated", "unknown", "unreadable")
"""`bad` readings are among the `readings` that were taken, or among the late or repeated ones."""
_MIN_WAIT = 5 * SECOND
_MAX_UNKNOWN_TAGS = 50
_MAX_WORDS = 1_000


@dataclass(frozen=True)
class FeedSettings:
    """What overrides a model's grid; spans are in microseconds. `addresses` are by tag."""

    every: int | None = None
    hold: int | None = None
    wait: int | None = None
    good: tuple[str, ...] = ()
    addresses: Mapping[str, str] = field(default_factory=dict)


class Inlet:
    """The tags that one model takes, and the grid on which they become its rows."""

    def __init__(self, setup: Setup, settings: FeedSettings) -> None:
        self.schema, self.columns, self._good = setup.schema, setup.columns, settings.good
        monitor = Monitor.from_model(setup.model) if setup.model.kind == "Monitor" else None
        states = () if monitor is None else monitor.layout.extra_columns
        self.tags = tuple(dict.fromkeys((*self.columns, *states)))
        self.grid = _grid(setup, monitor, settings, self.tags[len(self.columns) :])
        wait = settings.wait or max(WAIT * self.grid.step, _MIN_WAIT)
        self.wait = -(-wait // self.grid.step)
        listed = {name: tag.address for name, tag in setup.model.tags.items() if tag.address}
        self.addresses = {
            tag: address
            for tag, address in {**listed, **settings.addresses}.items()
            if tag in self.tags
        }
        self._places = {tag.casefold(): j for j, tag in enumerate(self.tags)}
        self._places |= {address: self.tags.index(tag) for tag, address in self.addresses.items()}
        self._places |= {tag: j for j, tag in enumerate(self.tags)}

    def place(self, name: str) -> int:
        """The position of the tag that has this name or address, or -1."""
        return self._places.get(name, self._places.get(name.strip().casefold(), -1))

    def aligner(self, stream: ServedStream) -> Aligner:
        """The stream's own, or a fresh one if the time step has changed."""
        steps, state = stream.extras.get("aligner", (None, None))
        now = self.grid.step, self.grid.offset, self.grid.early
        aligner = Aligner(self.grid, self.tags, state if steps == now else None, self.wait)
        stream.extras["aligner"] = now, aligner.state
        return aligner

    def encoded(self, readings: Sequence[Reading], words: dict[str, list[str]]) -> TagReadings:
        """The readings as arrays. A state that is a word becomes its position among `words`."""
        names, qualities = [r.tag for r in readings], [r.quality for r in readings]
        places = {name: self.place(name) for name in set(names)}
        tags = np.fromiter(map(places.__getitem__, names), np.int64, len(names))
        cells = [r.value for r in readings]
        for i in np.flatnonzero(tags >= len(self.columns)).tolist():
            cells[i] = _state_code(cells[i], words, self.tags[tags[i]])
        values = self.schema.without_sentinels(_numbers(cells))
        good = {code: self._is_good(code) for code in set(qualities)}
        values[~np.fromiter(map(good.__getitem__, qualities), bool) | np.isinf(values)] = np.nan
        times = read_times([r.time for r in readings], self.schema)
        return TagReadings(tags, times, values)

    def table(self, rows: AlignedRows, words: dict[str, list[str]]) -> Table:
        width, clock = len(self.columns), Clock((*self.schema.names("time"), "time")[:1])
        aside = [pl.Series(clock.columns[0], rows.times)]
        for tag, cells in zip(self.tags[width:], rows.values.T[width:], strict=True):
            column = pl.Series(tag, cells, nan_to_null=True)
            if tag in words:
                named = {float(code): word for code, word in enumerate(words[tag])}
                column = column.replace_strict(named, default=None, return_dtype=pl.String)
            aside.append(column)
        values, held = rows.values[:, :width], rows.held[:, :width]
        return Table(values, self.columns, pl.DataFrame(aside), self.schema, clock=clock, held=held)

    def _is_good(self, code: Any) -> bool:
        """A live feed need not spell quality as the model's export did."""
        return is_good(code, self._good or self.grid.good) or (not self._good and is_good(code))


class Intake:
    """Takes every feed's readings. Its counts are stored with the streams, by kind of feed."""

    def __init__(self, plant: Plant, settings: FeedSettings) -> None:
        self.plant, self._settings = plant, settings
        self._inlets: dict[str, Inlet] = {}

    def inlet(self, setup: Setup) -> Inlet:
        if setup.sha256 not in self._inlets:
            self._inlets[setup.sha256] = Inlet(setup, self._settings)
        return self._inlets[setup.sha256]

    def take(self, stream: ServedStream, kind: str, readings: Sequence[Reading]) -> Batch:
        """Within a transaction, take readings in the order of their arrival."""
        return self._take(stream, kind, readings, self._encoded(stream, readings))

    def take_request(
        self, stream: ServedStream, readings: Sequence[Reading], key: str | None
    ) -> tuple[Batch, bool]:
        """Take all or none, as if they had come in time order. Say if they had come before."""
        sent = self._encoded(stream, readings)
        for i in np.flatnonzero(sent.times == NEVER)[:1].tolist():
            raise InputError(
                tr(
                    "reading {number} needs a time such as 2025-01-31T08:00:00, and has {time!r}",
                    number=i + 1,
                    time=str(readings[i].time)[:40],
                )
            )
        arrays = sent.tags, sent.times, np.nan_to_num(sent.values, nan=np.inf)
        digest = hashlib.sha256(b"".join(array.tobytes() for array in arrays)).digest()
        if earlier := stream.recall(key, digest):
            return earlier, True
        return self._take(stream, "http", readings, sent, key, digest), False

    def status(self, kind: str) -> FeedStatus:
        """What one kind of feed has brought, over all streams."""
        with self.plant.reading_all() as streams:
            by_stream = [reading_counts(stream, kind) for stream in streams]
        counts = {name: sum(each[name] for each in by_stream) for name in COUNTS}
        unknown = dict.fromkeys(tag for each in by_stream for tag in each["unknown_tags"])
        return FeedStatus(kind, counts=counts, unknown_tags=tuple(unknown)[:_MAX_UNKNOWN_TAGS])

    def _encoded(self, stream: ServedStream, readings: Sequence[Reading]) -> TagReadings:
        return self.inlet(stream.setup).encoded(readings, stream.extras.setdefault("words", {}))

    def _take(
        self,
        stream: ServedStream,
        kind: str,
        readings: Sequence[Reading],
        sent: TagReadings,
        key: str | None = None,
        digest: bytes = b"",
    ) -> Batch:
        inlet = self.inlet(stream.setup)
        aligner, known = inlet.aligner(stream), sent.tags >= 0
        usable, before = sent[known & (sent.times != NEVER)], replace(aligner.state)
        rows, after = aligner.push(usable.by_time() if kind == "http" else usable), aligner.state
        counts = {
            "readings": after.taken - before.taken,
            "bad": int(np.isnan(usable.values).sum()),
            "late": after.late - before.late,
            "repeated": after.repeated - before.repeated,
            "unknown": int((~known).sum()),
            "unreadable": int(known.sum()) - len(usable),
        }
        _count(
            stream, kind, counts, [readings[i].tag[:100] for i in np.flatnonzero(~known).tolist()]
        )
        table = inlet.table(rows, stream.extras["words"]) if len(rows.times) else None
        return stream.take(table, key, digest)


def reading_counts(stream: ServedStream, kind: str | None = None) -> dict[str, Any]:
    """A stream's counts of readings and its latest unknown tags, from one kind of feed or all."""
    feeds = [each for name, each in stream.extras.get("feeds", {}).items() if kind in (None, name)]
    counts = {name: sum(counts.get(name, 0) for counts, _ in feeds) for name in COUNTS}
    return {**counts, "unknown_tags": sorted({tag for _, tags in feeds for tag in tags})}


def _count(stream: ServedStream, kind: str, counts: dict[str, int], unknown: list[str]) -> None:
    feeds = stream.extras.setdefault("feeds", {})
    totals, tags = feeds.get(kind, ({}, []))
    latest = list(dict.fromkeys([*unknown, *tags]))[:_MAX_UNKNOWN_TAGS]
    feeds[kind] = dict(Counter(totals) + Counter(counts)), latest


def _grid(
    setup: Setup, monitor: Monitor | None, settings: FeedSettings, states: Sequence[str]
) -> TimeGrid:
    """A state such as the operating mode stays as it is until it is reported anew."""
    grid = setup.schema.grid
    if grid is None and monitor and (longest := monitor.versions[0].longest_step):
        grid = TimeGrid(round_step(ordinary_step(longest)))  # model format 1 has no grid
    if settings.every:
        grid = TimeGrid(settings.every) if grid is None else grid.on_step(settings.every)
    if grid is None:
        raise InputError(
            tr(
                "{model} was fitted without times, so it has no time step for readings; serve it "
                "with --every, such as --every 1min",
                model=setup.name,
            )
        )
    if settings.hold:
        grid = replace(grid, holds={}, hold=settings.hold // grid.step)
    return replace(grid, holds=dict.fromkeys(states, FOREVER) | grid.holds)


def _numbers(cells: list[Any]) -> np.ndarray:
    try:
        return np.array(cells, np.float64)
    except (ValueError, OverflowError):
        return np.array(list(map(_number, cells)))


def _number(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return {"true": 1.0, "false": 0.0}.get(str(cell).lower(), np.nan)


def _state_code(cell: Any, words: dict[str, list[str]], tag: str) -> float:
    if cell in (None, "") or (tag not in words and not np.isnan(_number(cell))):
        return _number(cell)
    known, word = words.setdefault(tag, []), str(cell)[:100]
    if word not in known and len(known) < _MAX_WORDS:
        known.append(word)
    return known.index(word) if word in known else np.nan
