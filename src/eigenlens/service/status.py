"""How each stream and feed stands, in one word. What cannot be seen is never called normal."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol, get_args

from eigenlens.monitor.online.events import SEVERITIES
from eigenlens.service.store.events import EventDict
from eigenlens.service.stream import ServedStream

State = Literal["alarm", "warning", "no data", "no alarms", "stopped", "normal"]
STATES: tuple[State, ...] = get_args(State)
"""From the worst to the best. A model that raises no alarms is in the state `no alarms`."""
Blindness = Literal["refused", "silent", "unscored", "waiting"]


@dataclass(frozen=True)
class FeedStatus:
    """`address` holds no secret. `counts` only grow: `readings`, `late`, `unknown` and `bad`."""

    kind: str
    address: str = ""
    connected: bool = True
    problem: str = ""
    counts: Mapping[str, int] = field(default_factory=dict)
    unknown_tags: Sequence[str] = ()


class Feed(Protocol):
    """A source of readings whose state shows on the overview and in the metrics."""

    def status(self) -> FeedStatus: ...


class Refused(NamedTuple):
    """The latest refusal of a stream's rows, and how many there have been."""

    reason: str
    time: str
    n_requests: int


def blindness(stream: ServedStream, refused: Refused | None) -> Blindness | None:
    """Why nothing is known of the stream at present, if that is so."""
    if refused and refused.time >= (stream.received or ""):
        return "refused"
    if stream.received is None:
        return "waiting"
    if stream.pulse.is_silent(time.time()):
        return "silent"
    return "unscored" if stream.pulse.unscored > stream.scorer.warm_up_rows else None


def state_of(stream: ServedStream, events: list[EventDict], refused: Refused | None) -> State:
    """The worst that holds, given the stream's open events."""
    states: list[State] = [*map(event_state, events)]
    if blindness(stream, refused):
        states.append("no data")
    if not stream.scorer.raises_alarms:
        states.append("no alarms")
    states.append("stopped" if stream.pulse.stopped else "normal")
    return min(states, key=STATES.index)


def event_state(event: EventDict) -> State:
    """A shelved event does not count, nor the brief, weak one that normal rows raise at times."""
    if event.get("shelved_until") or (event["severity"] == "low" and not event["alerts"]):
        return "normal"
    if event["kind"] in ("no data", "unscored", "unknown mode", "no running flag"):
        return "no data"
    return "alarm" if event["severity"] == "high" else "warning"


def worst_first(events: list[EventDict]) -> list[EventDict]:
    """By state and severity; among equals the unacknowledged first, and then the newest."""
    newest = sorted(events, key=lambda event: (event["start_time"] or "", event["id"]))[::-1]
    return sorted(
        newest,
        key=lambda event: (
            STATES.index(event_state(event)),
            -SEVERITIES.index(event["severity"]),
            event["acknowledged"],
        ),
    )
