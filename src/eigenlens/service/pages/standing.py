"""A copy of how the plant stands, taken in a moment, from which a page is then written."""

import time
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from eigenlens.errors import listing
from eigenlens.messages import tr, trn
from eigenlens.monitor.online.events import event_from_dict
from eigenlens.service.plant import Plant
from eigenlens.service.status import (
    STATES,
    FeedStatus,
    Refused,
    State,
    blindness,
    state_of,
    worst_first,
)
from eigenlens.service.store.database import now, seconds_of
from eigenlens.service.store.events import EventDict
from eigenlens.service.stream import ServedStream
from eigenlens.service.wording import duration, server_time

_RECENT_SECONDS = 3_600  # for which a note or a refusal that has passed is still shown


class Remark(NamedTuple):
    """A sentence, and the state whose colour it takes."""

    text: str
    state: State


@dataclass(frozen=True)
class StreamStanding:
    """A stream whose every request was refused is not `known`, and has only its remarks."""

    name: str
    state: State
    remarks: list[Remark]
    known: bool = False
    blind: bool = True
    n_rows: int = 0
    silence: float | None = None
    health: list[float] = field(default_factory=list)
    events: list[EventDict] = field(default_factory=list)


@dataclass(frozen=True)
class PlantStanding:
    """`streams` and `events` have the worst first. `troubles` are the server's own."""

    streams: list[StreamStanding]
    events: list[EventDict]
    feeds: list[FeedStatus]
    troubles: list[str]

    @property
    def counts(self) -> dict[State, int]:
        return Counter(stream.state for stream in self.streams)

    @property
    def state(self) -> State:
        states: list[State] = [stream.state for stream in self.streams] or ["no data"]
        return min([*states, "warning"] if self.troubles else states, key=STATES.index)

    def of(self, name: str) -> StreamStanding | None:
        return next((stream for stream in self.streams if stream.name == name), None)


def plant_standing(plant: Plant) -> PlantStanding:
    refused = dict(plant.refused)
    with plant.reading_all() as served:
        streams = [_standing(stream, refused.pop(stream.name, None)) for stream in served]
    streams += [
        StreamStanding(name, "no data", [Remark(_refusal(last, ongoing=True), "no data")])
        for name, last in refused.items()
        if last.time > now(-_RECENT_SECONDS)
    ]
    streams.sort(key=lambda stream: (STATES.index(stream.state), stream.name))
    events = worst_first([event for stream in streams for event in stream.events])
    feeds = [feed.status() for feed in plant.feeds]
    return PlantStanding(streams, events, feeds, _troubles(plant, feeds))


def headline(event: EventDict) -> str:
    """An event's sentence without the values of its start, which would pass for the present."""
    told = event_from_dict(event)
    return replace(told, suspects=tuple(replace(s, reading=None) for s in told.suspects)).message


def _standing(stream: ServedStream, refused: Refused | None) -> StreamStanding:
    events = stream.events(is_open=True) if stream.log.n_open else []
    return StreamStanding(
        stream.name,
        state_of(stream, events, refused),
        _remarks(stream, refused),
        known=True,
        blind=bool(blindness(stream, refused)),
        n_rows=stream.n_rows,
        silence=time.time() - seconds_of(stream.received) if stream.received else None,
        health=list(stream.pulse.health),
        events=events,
    )


def _remarks(stream: ServedStream, refused: Refused | None) -> list[Remark]:
    remarks, recently, blind = [], now(-_RECENT_SECONDS), blindness(stream, refused)
    if refused and (blind == "refused" or refused.time > recently):
        remarks.append(Remark(_refusal(refused, ongoing=blind == "refused"), "no data"))
    if blind and blind != "refused":
        remarks.append(Remark(_why_blind(stream, blind), "no data"))
    if not stream.scorer.raises_alarms:
        advice = tr(
            "This model only gives scores. For alarms, serve one from: eigenlens monitor fit"
        )
        remarks.append(Remark(advice, "no alarms"))
    if sensors := stream.log.shelves.sensors:
        remarks.append(Remark(tr("Shelved: {sensors}", sensors=listing(sensors)), "stopped"))
    remarks += [Remark(note, "stopped") for note, at in stream.pulse.notes.items() if at > recently]
    return remarks


def _why_blind(stream: ServedStream, blind: str) -> str:
    if stream.received is None:
        return tr("No complete row has arrived yet.")
    if blind == "silent":
        silence = duration(time.time() - seconds_of(stream.received))
        return tr("No rows have arrived for {duration}.", duration=silence)
    return tr("Rows arrive, but none of the latest could be scored.")


def _refusal(refused: Refused, *, ongoing: bool) -> str:
    if ongoing:
        return tr("Its rows are being refused: {reason}", reason=refused.reason)
    return tr(
        "Rows were refused at {time}: {reason}",
        time=server_time(refused.time),
        reason=refused.reason,
    )


def _troubles(plant: Plant, feeds: list[FeedStatus]) -> list[str]:
    troubles = []
    if plant.problem:
        troubles.append(tr("Rows are being refused, as {problem}.", problem=plant.problem))
    for courier in plant.outbox.couriers:
        if (failure := courier.failure) and (pending := courier.count_pending()):
            waiting = trn(
                "{n:,} alert for {destination} is not yet delivered: {problem}",
                "{n:,} alerts for {destination} are not yet delivered: {problem}",
                pending,
                destination=courier.destination.label,
                problem=failure.reason(),
            )
            troubles.append(waiting)
    lost = [feed for feed in feeds if not feed.connected]
    return troubles + [
        tr(
            "The {kind} feed from {address} is not connected.",
            kind=f.kind.upper(),
            address=f.address,
        )
        for f in lost
    ]
