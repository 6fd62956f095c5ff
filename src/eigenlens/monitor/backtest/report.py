"""A back-test in words."""

from eigenlens.errors import listing
from eigenlens.messages import tr, trn
from eigenlens.monitor.backtest.score import AlertRecord, FaultOutcome
from eigenlens.monitor.review.report import place_text
from eigenlens.report.grid import Badge, Cell, Grid, counted
from eigenlens.report.page import Section
from eigenlens.report.terminal import paragraph, table
from eigenlens.report.wording import sentences

_MAX_PRINTED, _MAX_LISTED = 20, 500


def record_text(record: AlertRecord) -> str:
    """The counts, then the faults."""
    grid = [table(_grid(record, _MAX_PRINTED))] if record.faults else []
    return "\n\n".join([paragraph(_counts(record)), *grid])


def record_section(record: AlertRecord) -> Section:
    """The same for the report's page."""
    grid = _grid(record, _MAX_LISTED) if record.faults else None
    return Section(tr("Back-test"), [_counts(record), grid], id="backtest")


def _counts(record: AlertRecord) -> str:
    caught = tr(
        "Back-test: {caught:,} of {n:,} known faults caught, {missed:,} missed.",
        caught=record.caught,
        n=len(record.faults),
        missed=record.missed,
    )
    n_false, outside = len(record.false_alerts), ""
    if record.false_alerts_a_week is not None:
        false = tr(
            "False alerts: {n:,} in {weeks:,.1f} healthy weeks, or {rate:.2g} a week.",
            n=n_false,
            weeks=record.healthy_weeks,
            rate=record.false_alerts_a_week,
        )
    elif record.healthy_rows:
        false = tr(
            "False alerts: {n:,} in {rows:,} healthy rows.", n=n_false, rows=record.healthy_rows
        )
    else:
        false = tr("No row is known to be healthy, so false alerts cannot be counted.")
    if record.outside:
        outside = trn(
            "{n:,} listed fault lies outside the data.",
            "{n:,} listed faults lie outside the data.",
            record.outside,
        )
    return sentences(caught, false, outside)


def _grid(record: AlertRecord, most: int) -> Grid:
    headers = [
        tr("Fault"),
        tr("Start"),
        tr("Result"),
        tr("Lead time"),
        tr("Before its end"),
        tr("Sensors named"),
    ]
    rows = [_row(i, fault) for i, fault in enumerate(record.faults[:most], 1)]
    more = len(record.faults) - most
    return Grid(headers, rows, caption=tr("And {n:,} more.", n=more) if more > 0 else "")


def _row(number: int, fault: FaultOutcome) -> list[Cell]:
    name = " ".join(filter(None, [fault.asset, fault.name])) or str(number)
    if fault.lead is None or fault.lead_to_end is None:
        return [name, place_text(fault.start), Badge(tr("missed"), "bad"), "", "", ""]
    timed = isinstance(fault.start, str)
    span = _duration(abs(fault.lead), timed)
    lead = tr("{span} early", span=span) if fault.lead > 0 else tr("{span} late", span=span)
    left = _duration(fault.lead_to_end, timed) if fault.lead_to_end > 0 else ""
    return [
        name,
        place_text(fault.start),
        Badge(tr("caught"), "good"),
        lead if fault.lead else tr("at once"),
        left,
        listing(fault.sensors, 3),
    ]


def _duration(length: float, timed: bool) -> str:
    if not timed:
        return counted(round(length), "row")
    if length >= 2 * 86_400:
        return tr("{n:,.1f} days", n=length / 86_400)
    if length >= 7200:
        return tr("{n:.1f} h", n=length / 3600)
    return tr("{n:.0f} min", n=length / 60) if length >= 120 else tr("{n:.3g} s", n=length)
