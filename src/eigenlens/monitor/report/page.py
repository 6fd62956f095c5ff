"""The monitoring report: control charts, events, and the evidence against each suspect."""

from collections.abc import Sequence

import numpy as np

from eigenlens.messages import marked, tr, trn
from eigenlens.monitor.estimator import Monitor
from eigenlens.monitor.model.baseline import Baseline, MonitorSettings
from eigenlens.monitor.model.classic import ClassicCharts
from eigenlens.monitor.online.events import Event, Suspect
from eigenlens.monitor.online.verdicts import Verdicts
from eigenlens.monitor.readings import Readings
from eigenlens.monitor.report.figures import control_charts, sensor_trace
from eigenlens.monitor.report.sentences import chart_title, rate_text
from eigenlens.monitor.report.text import (
    event_title,
    events_grid,
    findings,
    fit_lines,
    gravest,
    place,
    section_id,
)
from eigenlens.report.grid import Bar, Cell, Grid, counted, percent
from eigenlens.report.page import Block, Bullets, Chart, Fact, Page, Section
from eigenlens.report.plots.residuals import share_bars
from eigenlens.report.wording import sentences
from eigenlens.table.time_order import local_times, zone_text

_MAX_LISTED = 50
_MAX_EXPLAINED = 3
_MAX_TRACES = 3
_LEAD_ROWS, _MAX_EVENT_ROWS = 100, 5_000

_HOW_TO_READ = {
    "predictive": marked(
        "Sudden is how far a row lies from what the rows before it predict. Sustained is an "
        "exponentially weighted moving average (EWMA) of that, and single sensor the EWMA of the "
        "one sensor that errs most. Both averages have a ceiling, so that an alarm clears soon "
        "after its cause."
    ),
    "classic": marked(
        "T² is a row's distance within the components, and SPE its distance from them."
    ),
}
_HEALTH = marked(
    "How far the sensors' recent levels are from those in training. It has no ceiling and raises "
    "no "
    "alarm; a slow climb past 1 is a trend event."
)
_NO_ROOT_CAUSE = marked(
    "These disagree most with the other sensors. The root cause may lie elsewhere."
)


def monitor_page(
    title: str,
    monitor: Monitor,
    readings: Readings,
    verdicts: Verdicts,
    notes: Sequence[str] = (),
    more: Sequence[Section] = (),
    offset: int | None = None,
) -> Page:
    """`readings` and their `verdicts` are in time order. Times are shown at `offset` from UTC."""
    times = None if readings.times is None else local_times(readings.times, offset)
    timed = times is not None and not np.isnat(times).any() and times[0] < times[-1]
    places = times if times is not None and timed else np.arange(1, len(verdicts) + 1)
    figure = control_charts(
        verdicts.charts, verdicts.statistics, verdicts.limits, verdicts.alarm, places
    )
    reading = sentences(
        tr(_HOW_TO_READ[monitor.settings.method]), tr("The scales are logarithmic.")
    )
    if timed and offset is not None:
        reading = sentences(reading, tr("Times are at UTC{offset}.", offset=zone_text(offset)))
    chart = Chart(figure, tr("Each row against its control limits"), reading)
    sections = [Section(tr("Control charts"), [chart, _health_chart(verdicts, places)])]
    if verdicts.events:
        sections.append(
            Section(tr("Events"), [events_grid(verdicts.events, _MAX_LISTED)], id="events")
        )
    serious = [event for event in verdicts.events if event.serious]
    sections += [
        _event_section(event, monitor, readings, places)
        for event in gravest(serious or verdicts.events, _MAX_EXPLAINED if serious else 1)
        if event.suspects
    ]
    start, end = (
        place(i, str(places[i])[:19] + zone_text(offset) if timed else None)
        for i in (0, len(places) - 1)
    )
    return Page(
        title,
        tr("From {start} to {end}", start=start, end=end),
        _facts(verdicts, monitor),
        findings(verdicts, monitor),
        [*sections, *more, _model_section(monitor, notes)],
        kind=tr("Monitoring report"),
    )


def _health_chart(verdicts: Verdicts, places: np.ndarray) -> Chart:
    indices = verdicts.health[:, None]
    figure = control_charts([tr("Index")], indices, np.ones_like(indices), verdicts.alarm, places)
    return Chart(figure, tr("Health index"), tr(_HEALTH))


def _facts(verdicts: Verdicts, monitor: Monitor) -> list[Fact]:
    high = sum(event.severity == "high" for event in verdicts.events)
    alarms = int(verdicts.alarm.sum())
    return [
        Fact(
            f"{len(verdicts):,}",
            trn("rows of {n:,} sensor", "rows of {n:,} sensors", len(monitor.sensors)),
        ),
        Fact(percent(alarms / max(verdicts.scored.sum(), alarms, 1)), tr("of rows in alarm")),
        Fact(f"{len(verdicts.events):,}", trn("event", "events", len(verdicts.events))),
        Fact(f"{len(verdicts.alerts):,}", trn("alert", "alerts", len(verdicts.alerts))),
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
    rows = rows if readings.assets is None else rows[readings.assets[rows] == event.asset]
    shown, during = readings.take(rows), (rows >= event.start) & (rows <= event.end)
    windows = monitor.settings.steps.windows is not None
    expected = None if windows else monitor._expected(shown)
    for suspect in event.suspects[:_MAX_TRACES]:
        j = monitor.sensors.index(suspect.sensor)
        implied = None if expected is None else expected[:, j]
        figure = sensor_trace(places[rows], shown.values[:, j], implied, during, suspect.unit)
        known = implied is not None and np.isfinite(implied).any()
        caption = tr("Expected is what the other sensors imply, as in training.") if known else ""
        blocks.append(Chart(figure, suspect.label, caption))
    return Section(event_title(event), blocks, id=section_id(event))


def _suspects_grid(event: Event) -> Grid:
    def cells(s: Suspect) -> list[str | Bar | None]:
        later = tr("named later") if event.kind == "fault" else rate_text(s, event.step_seconds)
        return [s.label, s.values or None, (later or None) if s.share is None else Bar(s.share)]

    last = tr("Rate of change") if event.kind == "trend" else tr("Contribution")
    return Grid(
        [tr("Sensor"), tr("Most telling value"), last],
        [cells(suspect) for suspect in event.suspects[:_MAX_LISTED]],
        tr("Sensors to check"),
        tr(_NO_ROOT_CAUSE) if event.kind == "fault" else "",
    )


def _limit_rules(baseline: Baseline, alpha: float) -> Sequence[str]:
    if isinstance(baseline.charts, ClassicCharts):
        return baseline.charts.formulas
    return [
        tr(
            "the larger of the 1 − a quantile and (mean + z(1 − a) × sd)³ of the cube roots, over "
            "n = {n_rows:,} held-out rows, with a = {share:g} α, α = {alpha:g}, all k = {k:,} "
            "components and {lags}",
            n_rows=baseline.n_rows,
            share=share,
            alpha=alpha,
            k=baseline.predictor.width,
            lags=counted(baseline.predictor.lags, "lag"),
        )
        for share in baseline.charts.rate_shares
    ]


def _stale_rule(baseline: Baseline, settings: MonitorSettings) -> str:
    message = marked(
        "the reconstruction error on {components} of {batches:,} batches in a row, each of "
        "{rows}; set on held-out rows"
    )
    if settings.stale_threshold:
        message = marked(
            "the reconstruction error on {components} of {batches:,} batches in a row, each of "
            "{rows}; as given"
        )
    return tr(
        message,
        components=counted(baseline.axes.shape[1], "component"),
        batches=settings.stale_batches,
        rows=counted(settings.stale_rows, "row"),
    )


def _limits_grid(monitor: Monitor) -> Grid:
    settings = monitor.settings
    rows: list[list[Cell]] = []
    for mode in monitor.modes:
        baseline = monitor.baseline(mode)
        limits = monitor.limits(mode) | {"stale": baseline.stale_limit}
        rules = *_limit_rules(baseline, settings.false_alarm_rate), _stale_rule(baseline, settings)
        for (chart, limit), rule in zip(limits.items(), rules, strict=True):
            name = chart_title(chart)
            if mode:
                name = tr("{chart}, mode {mode}", chart=name, mode=mode)
            rows.append([name, limit, rule])
    return Grid([tr("Chart"), tr("Control limit"), tr("How it was set")], rows)


def _model_section(monitor: Monitor, notes: Sequence[str]) -> Section:
    version = tr(
        "Version {number} of {count}.", number=monitor.version, count=len(monitor.versions)
    )
    adapting = tr("The centre adapts to slow drift.") if monitor.settings.adapt else ""
    all_notes = [*monitor.notes, *notes]
    blocks: list[Block] = [
        sentences(version, *fit_lines(monitor), adapting),
        _limits_grid(monitor),
        Bullets(all_notes) if all_notes else None,
    ]
    return Section(tr("The model"), blocks)
