"""The monitoring report: control charts, events, and the evidence against each suspect."""

from collections.abc import Sequence

import numpy as np

from eigenlens.messages import tr
from eigenlens.monitor.estimator import Monitor
from eigenlens.monitor.model.baseline import Baseline
from eigenlens.monitor.model.classic import ClassicCharts
from eigenlens.monitor.online.events import Event, Suspect
from eigenlens.monitor.online.verdicts import Verdicts
from eigenlens.monitor.readings import Readings
from eigenlens.monitor.report.figures import control_charts, sensor_trace
from eigenlens.monitor.report.text import events_grid, findings, fit_lines, gravest, place
from eigenlens.report.grid import Bar, Cell, Grid, counted, percent
from eigenlens.report.page import Block, Bullets, Chart, Fact, Page, Section
from eigenlens.report.plots.residuals import share_bars

_MAX_LISTED = 50
_MAX_EXPLAINED = 3
_MAX_TRACES = 3
_LEAD_ROWS, _MAX_EVENT_ROWS = 100, 5_000

_HOW_TO_READ = {
    "predictive": "Sudden is how far a row lies from what the rows before it predict. Sustained "
    "averages that over recent rows, and single sensor follows the one sensor that errs most. "
    "Both averages have a ceiling, so that an alarm clears soon after its cause.",
    "classic": "T² is a row's distance within the components, and SPE its distance from them.",
}
_NO_ROOT_CAUSE = "These disagree most with the other sensors. The root cause may lie elsewhere."
_LIMIT_RULE = (
    "the larger of the 1 − a quantile and (mean + z(1 − a) × sd)³ of the cube roots, over "
    "n = {n:,} held-out rows, with a = {share:g} α, α = {alpha:g}, all k = {k:,} components "
    "and {lags}"
)


def monitor_page(
    title: str,
    monitor: Monitor,
    readings: Readings,
    verdicts: Verdicts,
    notes: Sequence[str] = (),
    more: Sequence[Section] = (),
) -> Page:
    """`readings` and their `verdicts` are in time order."""
    times = readings.times
    timed = times is not None and not np.isnat(times).any() and times[0] < times[-1]
    places = times if times is not None and timed else np.arange(1, len(verdicts) + 1)
    figure = control_charts(
        verdicts.charts, verdicts.statistics, verdicts.limits, verdicts.alarm, places
    )
    reading = tr(
        "{how_to_read} The scales are logarithmic.",
        how_to_read=_HOW_TO_READ[monitor.settings.method],
    )
    sections = [
        Section("Control charts", [Chart(figure, tr("Each row against its limits"), reading)])
    ]
    if verdicts.events:
        sections.append(Section("Events", [events_grid(verdicts.events, _MAX_LISTED)]))
    serious = [event for event in verdicts.events if event.serious]
    sections += [
        _event_section(event, monitor, readings, places)
        for event in gravest(serious or verdicts.events, _MAX_EXPLAINED if serious else 1)
        if event.suspects
    ]
    ends = [place(i, str(places[i])[:19] if timed else None) for i in (0, len(places) - 1)]
    return Page(
        title,
        f"From {ends[0]} to {ends[1]}",
        _facts(verdicts, monitor),
        findings(verdicts, monitor),
        [*sections, *more, _model_section(monitor, notes)],
        kind="Monitoring report",
    )


def _facts(verdicts: Verdicts, monitor: Monitor) -> list[Fact]:
    high = sum(event.severity == "high" for event in verdicts.events)
    alarms = int(verdicts.alarm.sum())
    return [
        Fact(f"{len(verdicts):,}", f"rows of {counted(len(monitor.sensors), 'sensor')}"),
        Fact(percent(alarms / max(verdicts.scored.sum(), alarms, 1)), tr("of rows in alarm")),
        Fact(f"{len(verdicts.events):,}", "event" if len(verdicts.events) == 1 else "events"),
        Fact(f"{high:,}", tr("of high severity"), "bad" if high else "good"),
    ]


def _event_section(
    event: Event, monitor: Monitor, readings: Readings, places: np.ndarray
) -> Section:
    blocks: list[Block] = [event.message, _suspects_grid(event)]
    if event.contributions:
        tags, shares = monitor.tags, np.array(list(event.contributions.values()))
        names = [f"{n} {tags[n].description}" if n in tags else n for n in event.contributions]
        caption = tr(
            "How much of the distance from normal would go if that one sensor were corrected."
        )
        figure = share_bars(names, shares, tr("Share of the contributions"))
        blocks.append(Chart(figure, tr("Contributions as the event began"), caption))
    length = min(event.end - event.start + 1, _MAX_EVENT_ROWS)
    lead = max(_LEAD_ROWS, length)
    rows = np.arange(max(0, event.start - lead), min(len(places), event.start + length + lead // 4))
    shown, during = readings.take(rows), (rows >= event.start) & (rows <= event.end)
    windows = monitor.settings.steps.windows is not None
    expected = None if windows else monitor.expected(shown.values, shown.modes)
    for suspect in event.suspects[:_MAX_TRACES]:
        j = monitor.sensors.index(suspect.sensor)
        implied = None if expected is None else expected[:, j]
        figure = sensor_trace(places[rows], shown.values[:, j], implied, during, suspect.unit)
        known = implied is not None and np.isfinite(implied).any()
        caption = tr("Expected is what the other sensors imply, as in training.") if known else ""
        blocks.append(Chart(figure, suspect.label, caption))
    return Section(f"Event {event.id}", blocks)


def _suspects_grid(event: Event) -> Grid:
    def cells(s: Suspect) -> list[str | Bar | None]:
        later = "named later" if event.kind == "fault" else None
        return [s.label, s.values or None, later if s.share is None else Bar(s.share)]

    return Grid(
        ["Sensor", tr("Most telling value"), "Contribution"],
        [cells(suspect) for suspect in event.suspects[:_MAX_LISTED]],
        tr("Sensors to check"),
        _NO_ROOT_CAUSE if event.kind == "fault" else "",
    )


def _limit_rules(baseline: Baseline, alpha: float) -> Sequence[str]:
    if isinstance(baseline.charts, ClassicCharts):
        return baseline.charts.formulas
    n, k, lags = baseline.n_rows, baseline.predictor.width, counted(baseline.predictor.lags, "lag")
    return [
        _LIMIT_RULE.format(n=n, share=s, alpha=alpha, k=k, lags=lags)
        for s in baseline.charts.rate_shares
    ]


def _model_section(monitor: Monitor, notes: Sequence[str]) -> Section:
    settings = monitor.settings
    rows: list[list[Cell]] = []
    for mode in monitor.modes:
        baseline = monitor.baseline(mode)
        rules = _limit_rules(baseline, settings.false_alarm_rate)
        for (chart, limit), formula in zip(monitor.limits(mode).items(), rules, strict=True):
            rows.append([f"{chart}, mode {mode}" if mode else chart, limit, formula])
        stale = tr(
            "the reconstruction error on {components} of {stale_batches:,} batches in a row, each "
            "of {stale_rows:,} rows; {value}",
            components=counted(baseline.axes.shape[1], "component"),
            stale_batches=settings.stale_batches,
            stale_rows=settings.stale_rows,
            value="as given" if settings.stale_threshold else "set on held-out rows",
        )
        rows.append([f"stale, mode {mode}" if mode else "stale", baseline.stale_limit, stale])
    version = f"Version {monitor.version} of {len(monitor.versions)}."
    adapting = [tr("The centre follows slow drift.")] if settings.adapt else []
    told = [*monitor.notes, *notes]
    blocks: list[Block] = [
        " ".join([version, *fit_lines(monitor), *adapting]),
        Grid(["Chart", "Limit", tr("How it was set")], rows),
        Bullets(told) if told else None,
    ]
    return Section("The model", blocks)
