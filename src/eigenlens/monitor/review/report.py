"""A review in words, for the terminal and the page."""

from collections.abc import Sequence

from eigenlens.errors import listing
from eigenlens.messages import setting, tr, trn
from eigenlens.monitor.review.result import Departure, Period, Place, Review, SensorProblem, Spell
from eigenlens.report.grid import Badge, Cell, Grid, counted, number, percent
from eigenlens.report.page import Bullets, Chart, Code, Details, Fact, Finding, Page, Section
from eigenlens.report.terminal import paragraph, table
from eigenlens.report.wording import interval, sentences, series

_MAX_LISTED = 200
_MAX_PRINTED = 10


def review_text(review: Review) -> str:
    """The periods, what else was found, and the command."""
    periods = [
        paragraph(f"{_span(period)}  {_description(period)}", f"{i:>2}. ")
        for i, period in enumerate(review.periods, 1)
    ]
    found = [paragraph(text) for text in (_stops(review), _outages(review)) if text]
    parts = [f"{review.title}: {_extent(review)}", "\n".join(periods), "\n".join(found)]
    if review.sensors:
        parts.append(table(_sensors_grid(review.sensors, _MAX_PRINTED)))
    parts += [paragraph(str(_baseline(review))), f"  {review.command}"]
    return "\n\n".join(filter(None, parts))


def review_page(review: Review) -> Page:
    """The timeline first, then the evidence for each thing on it."""
    from eigenlens.monitor.review.figures import timeline_figure

    caption = tr(
        "Each sensor's readings in grey, and below them its difference from what the other "
        "sensors imply. A step in that difference is a fault, a repair or a recalibration; a "
        "change of load leaves it flat."
    )
    chart = Chart(timeline_figure(review), tr("Timeline"), caption)
    interruptions = [
        _stops(review)
        or tr("No sensor tells of stops. If one does, give {running}.", running=setting("running")),
        _spells(tr("The stops"), review.stops),
        _outages(review) or tr("There is no outage."),
        _spells(tr("The outages"), review.outages),
    ]
    sensors = (
        _sensors_grid(review.sensors, _MAX_LISTED) if review.sensors else tr("None was found.")
    )
    sections = [
        Section(tr("Periods"), [chart, _periods_grid(review)], id="periods"),
        Section(
            tr("Train the monitor"),
            [
                tr(
                    "This command learns from the proposed baseline. Change its ranges as your "
                    "records say."
                ),
                Code(review.command),
            ],
            id="baseline",
        ),
        Section(tr("Stops and outages"), interruptions, id="stops"),
        Section(tr("Doubtful sensors"), [sensors], id="sensors"),
        *([Section(tr("The data"), [Bullets(review.notes)])] if review.notes else []),
    ]
    longest = sorted((p for p in review.periods if not p.baseline), key=lambda p: -p.rows)[:2]
    apart = [
        Finding(tr("{span} stands apart.", span=_span(p)), _description(p), "warn", "periods")
        for p in longest
    ]
    return Page(
        review.title,
        _extent(review),
        _facts(review),
        [_baseline(review), *apart],
        sections,
        tr("History review"),
    )


def _periods_grid(review: Review) -> Grid:
    rows: list[list[Cell]] = [
        [
            i,
            place_text(p.start),
            place_text(p.end),
            p.rows,
            Badge(tr("Baseline"), "plain") if p.baseline else _description(p),
        ]
        for i, p in enumerate(review.periods, 1)
    ]
    return Grid([tr("Period"), tr("Start"), tr("End"), tr("Rows"), tr("What sets it apart")], rows)


def _facts(review: Review) -> list[Fact]:
    return [
        Fact(f"{len(review.periods):,}", tr("periods")),
        Fact(percent(_baseline_share(review), 0), tr("of the rows in the baseline")),
        Fact(f"{len(review.stops):,}", tr("stops")),
        Fact(f"{len(review.outages):,}", tr("outages")),
    ]


def _extent(review: Review) -> str:
    return tr(
        "{rows} of {sensors}, {span}",
        rows=counted(review.n_rows, "row"),
        sensors=counted(len(review.timeline.table.columns), "sensor"),
        span=_span(Spell(review.periods[0].start, review.periods[-1].end, 0)),
    )


def _baseline_share(review: Review) -> float:
    return sum(period.rows for period in review.periods if period.baseline) / review.n_rows


def _baseline(review: Review) -> Finding:
    chosen = [i for i, period in enumerate(review.periods, 1) if period.baseline]
    headline = trn(
        "Proposed baseline: period {periods}, with {share} of the rows.",
        "Proposed baseline: periods {periods}, with {share} of the rows.",
        len(chosen),
        periods=series(chosen),
        share=percent(_baseline_share(review), 0),
    )
    if len(review.periods) == 1:
        headline = tr("The sensors relate in one way throughout, so all rows can be the baseline.")
    detail = tr(
        "The data shows how the plant usually ran, and not whether that was healthy: check your "
        "maintenance records."
    )
    return Finding(headline, detail, section="baseline")


def _description(period: Period) -> str:
    if period.baseline:
        return tr("Baseline.")
    return sentences(*map(_departure, period.departures))


def _departure(departure: Departure) -> str:
    sensor, shift = departure.sensor, number(abs(departure.shift), 2)
    if departure.by_noise and departure.noise > 1:
        return tr("{sensor} is {ratio:.1f} times as noisy.", sensor=sensor, ratio=departure.noise)
    if departure.by_noise:
        return tr(
            "{sensor} is {ratio:.1f} times as quiet.", sensor=sensor, ratio=1 / departure.noise
        )
    if departure.shift > 0:
        return tr("{sensor} reads {shift} above what the others imply.", sensor=sensor, shift=shift)
    return tr("{sensor} reads {shift} below what the others imply.", sensor=sensor, shift=shift)


def _stops(review: Review) -> str:
    if not review.stops:
        return ""
    return trn(
        "{n:,} stop, with {share} of the rows, taking {condition} to mean that the plant runs.",
        "{n:,} stops, with {share} of the rows, taking {condition} to mean that the plant runs.",
        len(review.stops),
        share=percent(sum(stop.rows for stop in review.stops) / review.n_rows),
        condition=f'"{review.running}"',
    )


def _outages(review: Review) -> str:
    if not review.outages:
        return ""
    return trn(
        "{n:,} outage, without any reading: {spans}.",
        "{n:,} outages, without any reading: {spans}.",
        len(review.outages),
        spans=listing(map(_span, review.outages), 2),
    )


def _spells(title: str, spells: Sequence[Spell]) -> Details | None:
    longest = sorted(sorted(spells, key=lambda s: -s.rows)[:_MAX_LISTED], key=lambda s: s.start)
    rows: list[list[Cell]] = [[_span(spell), spell.rows or None] for spell in longest]
    caption = tr("The {n:,} longest.", n=_MAX_LISTED) if len(spells) > _MAX_LISTED else ""
    return (
        Details(title, [Grid([tr("When"), tr("Rows")], rows, caption=caption)]) if spells else None
    )


def _sensors_grid(problems: Sequence[SensorProblem], most: int) -> Grid:
    rows = [[problem.sensor, _problem(problem)] for problem in problems[:most]]
    others = [problem.sensor for problem in problems[most:]]
    caption = tr("Also {sensors}.", sensors=listing(others)) if others else ""
    return Grid([tr("Sensor"), tr("Finding")], rows, caption=caption)


def _problem(problem: SensorProblem) -> str:
    match problem.kind:
        case "constant":
            return tr("Constant.")
        case "nearly empty":
            return tr("Nearly empty: {share} is missing.", share=percent(problem.share, 0))
        case "silent":
            return trn(
                "Silent from {span}.",
                "Silent {n:,} times, longest from {span}.",
                len(problem.spells),
                span=_longest(problem),
            )
        case "calculated":
            return tr("Follows exactly from {sensors}.", sensors=listing(problem.sources))
        case "counter":
            return tr("Only counts upwards.")
    return trn(
        "Frozen from {span}.",
        "Frozen {n:,} times, longest from {span}.",
        len(problem.spells),
        span=_longest(problem),
    )


def _longest(problem: SensorProblem) -> str:
    return _span(max(problem.spells, key=lambda spell: spell.rows))


def _span(spell: Spell) -> str:
    return interval(place_text(spell.start), place_text(spell.end))


def place_text(place: Place) -> str:
    """A time without its seconds, where those are 0; or a number."""
    return (
        place.replace("T", " ").removesuffix(":00") if isinstance(place, str) else f"{place:.15g}"
    )
