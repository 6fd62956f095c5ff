"""What is said about a monitor and its events, on the terminal and on the page alike."""

from collections.abc import Sequence

from eigenlens.errors import listing
from eigenlens.messages import tr
from eigenlens.monitor.estimator import Monitor
from eigenlens.monitor.online.events import Event
from eigenlens.monitor.online.verdicts import Verdicts
from eigenlens.report.grid import Badge, Grid, Tone, counted, percent
from eigenlens.report.page import Finding
from eigenlens.report.terminal import paragraph, table

TONES: dict[str, Tone] = {"low": "plain", "medium": "warn", "high": "bad"}
_MAX_FINDINGS, _MAX_PRINTED = 3, 15


def gravest(events: Sequence[Event], count: int) -> list[Event]:
    """The events that matter most: by severity, then by length."""
    order = list(TONES)
    return sorted(events, key=lambda event: (-order.index(event.severity), -event.rows))[:count]


def fit_lines(monitor: Monitor) -> list[str]:
    """What was learned, and how often held-out rows alarmed."""
    n_rows = monitor.versions[monitor.version - 1].n_rows
    modes = (
        tr(", in the modes {modes}", modes=listing(monitor.modes)) if monitor.layout.by_mode else ""
    )
    return [
        f"MonitorFit {counted(len(monitor.sensors), 'sensor')} from "
        f"{counted(n_rows, 'row')}{modes}.",
        tr(
            "False alarms on held-out blocks: {held_out_rate}, against {false_alarm_rate:g}% "
            "asked for.",
            held_out_rate=percent(monitor.held_out_rate),
            false_alarm_rate=100 * monitor.settings.false_alarm_rate,
        ),
    ]


def scan_text(verdicts: Verdicts, monitor: Monitor) -> str:
    """The counts, the serious events, and the sensors to check in the gravest of them."""
    alarms, scored = int(verdicts.alarm.sum()), int(verdicts.scored.sum())
    part = "" if scored == len(verdicts) else f"{scored:,} of "
    parts = [
        tr(
            "Scored {part}{rows}: {alarms:,} in alarm ({alarms2}), {events}.",
            part=part,
            rows=counted(len(verdicts), "row"),
            alarms=alarms,
            alarms2=percent(alarms / max(scored, alarms, 1)),
            events=counted(len(verdicts.events), "event"),
        )
    ]
    if serious := [event for event in verdicts.events if event.serious]:
        parts.append(table(events_grid(serious, _MAX_PRINTED, brief=True)))
        parts += map(_event_text, gravest(serious, _MAX_FINDINGS))
    else:
        parts += (paragraph(str(finding)) for finding in findings(verdicts, monitor))
    if weak := len(verdicts.events) - len(serious):
        parts.append(
            tr(
                "The report also lists {brief_weak_alarms}.",
                brief_weak_alarms=counted(weak, "brief, weak alarm"),
            )
        )
    return "\n\n".join(parts)


def findings(verdicts: Verdicts, monitor: Monitor) -> list[Finding]:
    """The gravest events; or that there is nothing beyond the false alarms to be expected."""
    serious = [event for event in verdicts.events if event.serious]
    if not verdicts.scored.any() and not serious:
        return [
            Finding(
                tr("No row could be scored."), tr("They hold no readings, or no window."), "warn"
            )
        ]
    if serious:
        return [
            Finding(event.message, _extent(event), TONES[event.severity], _section_of(event))
            for event in gravest(serious, _MAX_FINDINGS)
        ]
    rate = monitor.settings.false_alarm_rate
    share = verdicts.alarm.sum() / verdicts.scored.sum()
    detail = tr(
        "{share} of rows alarmed, and about {rate:g}% of normal rows do.",
        share=percent(share),
        rate=100 * rate,
    )
    if share > 3 * rate and verdicts.alarm.sum() > 10:
        return [Finding(tr("Alarms are brief and weak, but frequent."), detail, "warn", "Events")]
    return [Finding(tr("No lasting or strong alarm."), detail, "good")]


def events_grid(events: Sequence[Event], most: int, *, brief: bool = False) -> Grid:
    """The gravest events in the order of time. A `brief` grid names sensors and no more."""
    rows = [
        [
            event.id,
            event.kind,
            Badge(event.severity, TONES[event.severity]),
            place(event.start, event.start_time),
            "still open" if event.open else place(event.end, event.end_time),
            event.rows,
            listing((s.sensor for s in event.suspects), 3) if brief else event.message,
        ]
        for event in sorted(gravest(events, most), key=lambda event: event.id)
    ]
    left_out = tr(
        "{n_events:,} lesser events are left out; events.json has them all.",
        n_events=len(events) - most,
    )
    headers = ["Event", "Kind", "Severity", "From", "To", "Rows", "Check" if brief else "Finding"]
    return Grid(headers, rows, caption=left_out if len(events) > most else "")


def versions_grid(monitor: Monitor) -> Grid:
    """Every version, and which is in use."""
    rows = [
        [v.number, "in use" if v.number == monitor.version else "", v.n_rows, v.note]
        for v in monitor.versions
    ]
    return Grid(["Version", "", "Rows", "Note"], rows)


def place(row: int, time: str | None) -> str:
    """A time where there is one, and otherwise the row's number from 1."""
    return time.replace("T", " ") if time else f"row {row + 1:,}"


def _event_text(event: Event) -> str:
    lines = [event.message]
    if event.kind == "fault":
        lines = [f"{'Also' if i else 'Check'} {s}" for i, s in enumerate(event.suspects)]
    return "\n".join([paragraph(_extent(event)), *(paragraph(line, "  ") for line in lines)])


def _section_of(event: Event) -> str:
    return f"Event {event.id}" if event.suspects else "Events"


def _extent(event: Event) -> str:
    end = tr("and is still open") if event.open else f"to {place(event.end, event.end_time)}"
    return tr(
        "Event {id} ({kind}, {severity} severity) covers {rows} from {start} {end}.",
        id=event.id,
        kind=event.kind,
        severity=event.severity,
        rows=counted(event.rows, "row"),
        start=place(event.start, event.start_time),
        end=end,
    )
