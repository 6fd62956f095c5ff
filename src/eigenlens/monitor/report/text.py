"""What is said about a monitor and its events, on the terminal and on the page alike."""

from collections.abc import Iterator, Sequence

import numpy as np

from eigenlens.errors import listing
from eigenlens.messages import marked, tr, trn
from eigenlens.monitor.estimator import Monitor
from eigenlens.monitor.online.events import Event
from eigenlens.monitor.online.verdicts import Verdicts
from eigenlens.monitor.report.sentences import rough
from eigenlens.report.grid import Badge, Cell, Grid, Tone, counted, percent
from eigenlens.report.page import Finding
from eigenlens.report.terminal import paragraph, table

TONES: dict[str, Tone] = {"low": "plain", "medium": "warn", "high": "bad"}
_SEVERITIES = {"low": marked("low"), "medium": marked("medium"), "high": marked("high")}
_KINDS = (
    marked("fault"), marked("trend"), marked("frozen"), marked("silent"), marked("moved"),
    marked("stale"), marked("drifted"), marked("unknown mode"), marked("no running flag"),
    marked("no data"),
    marked("input range"), marked("unscored"),
)  # fmt: skip
_MAX_FINDINGS, _MAX_PRINTED = 3, 15


def gravest(events: Sequence[Event], count: int) -> list[Event]:
    """The events that matter most: by severity, then by length."""
    order = list(TONES)
    return sorted(events, key=lambda event: (-order.index(event.severity), -event.rows))[:count]


def fit_lines(monitor: Monitor) -> list[str]:
    """What was learned, and how often held-out rows alarmed."""
    sensors = counted(len(monitor.sensors), "sensor")
    rows = counted(monitor.versions[monitor.version - 1].n_rows, "row")
    learned = tr("Learned {sensors} from {rows}.", sensors=sensors, rows=rows)
    if any(monitor.modes):
        learned = tr(
            "Learned {sensors} from {rows}, in the modes {modes}.",
            sensors=sensors,
            rows=rows,
            modes=listing(monitor.modes),
        )
    return [
        learned,
        *_operation_lines(monitor),
        tr(
            "False alarms on held-out blocks: {held_out_rate}, against {false_alarm_rate:g}% "
            "asked for.",
            held_out_rate=percent(monitor.held_out_rate),
            false_alarm_rate=100 * monitor.settings.false_alarm_rate,
        ),
        *_false_alert_lines(monitor),
    ]


def _false_alert_lines(monitor: Monitor) -> Iterator[str]:
    if weekly := monitor.false_alerts_a_week:
        yield tr("Expect about {count} false alerts a week.", count=rough(weekly))
    elif each := monitor.false_alerts_a_row:
        yield tr("Expect about {count} false alerts in 10,000 rows.", count=rough(10_000 * each))


def _operation_lines(monitor: Monitor) -> Iterator[str]:
    operation = monitor.operation
    if operation.running is not None:
        yield tr(
            'The plant runs while "{condition}", and a start takes {rows}.',
            condition=operation.running,
            rows=counted(operation.startup_rows, "row"),
        )
    if operation.inputs:
        yield tr("Sensors are judged given {inputs}.", inputs=listing(operation.inputs, 10))
    if monitor.assets:
        yield tr("Each machine has its own offset: {assets}.", assets=listing(monitor.assets))


def scan_text(verdicts: Verdicts, monitor: Monitor, undecided: np.ndarray | None) -> str:
    """The counts, the serious events, and the sensors to check in the gravest of them."""
    parts = [_counts(verdicts)]
    parts[0] += "\n" + trn(
        "{n:,} alert would have been sent.",
        "{n:,} alerts would have been sent.",
        len(verdicts.alerts),
    )
    if stopped := int(verdicts.stopped.sum() - (0 if undecided is None else undecided.sum())):
        parts[0] += "\n" + tr(
            "The plant stood or was starting in {rows}.", rows=counted(stopped, "row")
        )
    if serious := [event for event in verdicts.events if event.serious]:
        parts.append(table(events_grid(serious, _MAX_PRINTED, brief=True)))
        parts += map(_event_text, gravest(serious, _MAX_FINDINGS))
    else:
        parts += (paragraph(str(finding)) for finding in findings(verdicts, monitor))
    if weak := len(verdicts.events) - len(serious):
        parts.append(
            trn(
                "The report also lists {n:,} brief, weak alarm.",
                "The report also lists {n:,} brief, weak alarms.",
                weak,
            )
        )
    return "\n\n".join(parts)


def findings(verdicts: Verdicts, monitor: Monitor) -> list[Finding]:
    """The gravest events; or that there is nothing beyond the false alarms to be expected."""
    serious = [event for event in verdicts.events if event.serious]
    if len(verdicts) and verdicts.stopped.all() and not serious:
        return [Finding(tr("The plant was stopped throughout, so no row was scored."))]
    if not verdicts.scored.any() and not serious:
        return [
            Finding(
                tr("No row could be scored."), tr("They hold no readings, or no window."), "warn"
            )
        ]
    if serious:
        return [
            Finding(event.message, _extent(event), TONES[event.severity], section_id(event))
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
        return [Finding(tr("Alarms are brief and weak, but frequent."), detail, "warn", "events")]
    return [Finding(tr("No lasting or strong alarm."), detail, "good")]


def events_grid(events: Sequence[Event], most: int, *, brief: bool = False) -> Grid:
    """The gravest events in the order of time. A `brief` grid names sensors and no more."""
    rows: list[list[Cell]] = [
        [
            event.id,
            tr(event.kind),
            Badge(tr(_SEVERITIES[event.severity]), TONES[event.severity]),
            place(event.start, event.start_time),
            tr("still open") if event.open else place(event.end, event.end_time),
            event.rows,
            event.alerts,
            _named(event) if brief else event.message,
        ]
        for event in sorted(gravest(events, most), key=lambda event: event.id)
    ]
    headers = [tr("Event"), tr("Kind"), tr("Severity"), tr("From"), tr("To"), tr("Rows")]
    headers += tr("Alerts"), tr("Check") if brief else tr("Finding")
    if len(events) <= most:
        return Grid(headers, rows)
    caption = trn(
        "{n:,} lesser event is left out; events.json has them all.",
        "{n:,} lesser events are left out; events.json has them all.",
        len(events) - most,
    )
    return Grid(headers, rows, caption=caption)


def _named(event: Event) -> str:
    sensors = listing((suspect.sensor for suspect in event.suspects), 3)
    return tr("{asset}: {message}", asset=event.asset, message=sensors) if event.asset else sensors


def versions_grid(monitor: Monitor) -> Grid:
    """Every version, and which is in use."""
    rows: list[list[Cell]] = [
        [v.number, tr("in use") if v.number == monitor.version else "", v.n_rows, v.note]
        for v in monitor.versions
    ]
    return Grid([tr("Version"), "", tr("Rows"), tr("Note")], rows)


def place(row: int, time: str | None) -> str:
    """A time where there is one, and otherwise the row's number from 1."""
    return time.replace("T", " ") if time else tr("row {number:,}", number=row + 1)


def event_title(event: Event) -> str:
    """The title of an event's section, to which its finding links."""
    return tr("Event {id}", id=event.id)


def _counts(verdicts: Verdicts) -> str:
    alarms, scored = int(verdicts.alarm.sum()), int(verdicts.scored.sum())
    message = marked("Scored {rows}: {alarms:,} in alarm ({share}), {events}.")
    if scored < len(verdicts):
        message = marked("Scored {scored:,} of {rows}: {alarms:,} in alarm ({share}), {events}.")
    return tr(
        message,
        scored=scored,
        rows=counted(len(verdicts), "row"),
        alarms=alarms,
        share=percent(alarms / max(scored, alarms, 1)),
        events=counted(len(verdicts.events), "event"),
    )


def _event_text(event: Event) -> str:
    lines = [event.message]
    if event.kind == "fault" and not event.asset:
        lines = [tr("Check {suspect}", suspect=suspect) for suspect in event.suspects[:1]]
        lines += [tr("Also {suspect}", suspect=suspect) for suspect in event.suspects[1:]]
    return "\n".join([paragraph(_extent(event)), *(paragraph(line, "  ") for line in lines)])


def section_id(event: Event) -> str:
    """The section of the page that tells of an event."""
    return f"event-{event.id}" if event.suspects else "events"


def _extent(event: Event) -> str:
    message = marked(
        "Event {id} ({kind}, {severity} severity) covers {rows} from {start} to {end}."
    )
    if event.open:
        message = marked(
            "Event {id} ({kind}, {severity} severity) covers {rows} from {start} and is still open."
        )
    return tr(
        message,
        id=event.id,
        kind=tr(event.kind),
        severity=tr(_SEVERITIES[event.severity]),
        rows=counted(event.rows, "row"),
        start=place(event.start, event.start_time),
        end=place(event.end, event.end_time),
    )
