"""A fleet's stream: one stream a machine, whose rows and events are numbered as one."""

from dataclasses import dataclass, field, replace

import numpy as np

from eigenlens.errors import InputError
from eigenlens.messages import tr, trn
from eigenlens.monitor.model.baseline import MonitorFit, Sensors
from eigenlens.monitor.online.clock import last_time, row_clock
from eigenlens.monitor.online.events import Alert, Event
from eigenlens.monitor.online.stream import Stream, StreamState
from eigenlens.monitor.online.verdicts import ROW_FIELDS, Verdicts
from eigenlens.monitor.operation.newcomer import NEWCOMER_ROWS
from eigenlens.monitor.operation.training import MAX_ASSETS
from eigenlens.monitor.readings import Layout, Readings

_REMEMBERED_ROWS = 2048


@dataclass(eq=False)
class Machine:
    """One machine's stream. `recent` holds the fleet's numbers of its latest rows, `pinned` those
    of the rows that its open events name, and `ids` the fleet's ids of those events.
    """

    state: StreamState
    recent: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    pinned: dict[int, int] = field(default_factory=dict)
    ids: dict[int, int] = field(default_factory=dict)

    def fleet_row(self, own: int) -> int:
        """The fleet's number of one of this machine's rows."""
        back = min(self.state.rows - own, len(self.recent))
        return self.pinned[own] if own in self.pinned else int(self.recent[-max(back, 1)])


class FleetStream(Stream):
    """Each machine has its own lags, charts and events, however their rows are interleaved."""

    def __init__(
        self, learned: MonitorFit, layout: Layout, sensors: Sensors, state: StreamState | None
    ) -> None:
        super().__init__(learned, layout, sensors, state)
        self._model = learned, layout, sensors
        self._streams: dict[str, Stream] = {}

    def _standing(self) -> tuple[Event, ...]:
        if self._outdated:
            return super()._standing()
        events = (
            self._of_fleet(name, e)
            for name in self._state.machines
            for e in self._stream(name).open_events
        )
        return tuple(sorted(events, key=lambda event: event.id))

    @property
    def stopped(self) -> bool:
        return bool(self._state.machines) and all(
            m.state.stopped for m in self._state.machines.values()
        )

    def _score_batch(self, readings: Readings, scores: bool) -> Verdicts:
        state, n_rows = self._state, len(readings.values)
        verdicts = Verdicts.blank(self._charts, state.rows, n_rows, self._k if scores else None)
        if not n_rows:
            return verdicts
        groups = self._by_machine(readings)
        if self._outdated:
            self._close_outdated()
            self._record(self._detector.changes, row_clock(self._state, readings.times), verdicts)
        notes = self._notes(groups)
        found: list[tuple[int, str, Event]] = []
        for name, rows in groups.items():
            if not name:
                continue
            own = self._stream(name).score(readings.take(rows), scores=scores)
            for part in ROW_FIELDS:
                if getattr(own, part) is not None:
                    getattr(verdicts, part)[rows] = getattr(own, part)
            machine = state.machines[name]
            machine.recent = np.append(machine.recent, state.rows + rows)
            found += [
                (machine.fleet_row(row), name, notice)
                for row, notice in zip(own.notice_rows, own.events, strict=True)
            ]
            notes += own.notes
        self._issue(sorted(found, key=lambda each: each[0]), readings, verdicts)
        for name in filter(None, groups):
            self._forget(name)
        verdicts.notes = tuple(dict.fromkeys(notes))
        state.rows, state.time = state.rows + n_rows, last_time(readings.times)
        return verdicts

    def _by_machine(self, readings: Readings) -> dict[str, np.ndarray]:
        assert readings.assets is not None
        order = np.argsort(readings.assets, kind="stable")
        names, starts = np.unique(readings.assets[order], return_index=True)
        if len({*names.tolist(), *self._state.machines}) > MAX_ASSETS:
            raise InputError(
                tr("a fleet has at most {max_assets:,} machines", max_assets=MAX_ASSETS)
            )
        return dict(zip(names.tolist(), np.split(order, starts[1:]), strict=True))

    def _notes(self, groups: dict[str, np.ndarray]) -> list[str]:
        assert self._version.compensation is not None
        known = {"", *self._version.compensation.offsets, *self._state.machines}
        notes = [
            tr(
                "{asset} is new to the model, so its first {n_rows} running rows only set its "
                "offset.",
                asset=name,
                n_rows=NEWCOMER_ROWS,
            )
            for name in groups
            if name not in known
        ]
        if "" in groups:
            notes.append(
                trn(
                    "{n:,} row names no machine, and was not scored.",
                    "{n:,} rows name no machine, and were not scored.",
                    len(groups[""]),
                )
            )
        return notes

    def _stream(self, name: str) -> Stream:
        if name not in self._streams:
            known = self._state.machines.get(name)
            stream = self._streams[name] = Stream(*self._model, known.state if known else None)
            self._state.machines[name] = replace(
                known or Machine(stream._state), state=stream._state
            )
        return self._streams[name]

    def _issue(
        self, found: list[tuple[int, str, Event]], readings: Readings, verdicts: Verdicts
    ) -> None:
        """The fleet's own log mirrors the open events, so that a new model can close them."""
        log, clock = self._state.log, row_clock(self._state, readings.times)
        issued = []
        for row, name, own in found:
            ids = self._state.machines[name].ids
            if own.id not in ids:
                ids[own.id] = log.count = log.count + 1
            issued.append((row, notice := self._of_fleet(name, own)))
            log.mirror(notice)
            if not own.open:
                del ids[own.id]
        verdicts.events += tuple(notice for _, notice in issued)
        verdicts.notice_rows += tuple(row for row, _ in issued)
        verdicts.alerts += tuple(Alert(e, row, clock(row)) for row, e in issued if e.alert)

    def _of_fleet(self, name: str, event: Event) -> Event:
        machine = self._state.machines[name]
        start, end = machine.fleet_row(event.start), machine.fleet_row(event.end)
        return replace(event, id=machine.ids[event.id], start=start, end=end, asset=name)

    def _forget(self, name: str) -> None:
        machine = self._state.machines[name]
        named = (row for e in self._streams[name].open_events for row in (e.start, e.end))
        machine.pinned = {row: machine.fleet_row(row) for row in named}
        machine.recent = machine.recent[-_REMEMBERED_ROWS:].copy()
