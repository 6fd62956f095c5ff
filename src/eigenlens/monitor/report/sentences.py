"""The sentences for an event, a suspect and a fit's notes, which hold only codes and numbers."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from eigenlens.errors import listing
from eigenlens.messages import marked, tr, trn
from eigenlens.report.wording import sentences

if TYPE_CHECKING:
    from eigenlens.monitor.model.baseline import FitNote, Version
    from eigenlens.monitor.online.events import Event, Suspect

_EVENTS = {
    "fault": marked("Readings are outside normal. Check {suspects}."),
    "trend": marked("Readings are moving slowly away from normal. Check {suspects}."),
    "frozen": marked("A reading is frozen at one value. Check {suspects}."),
    "silent": marked("No readings from {suspects}."),
    "moved": marked("A reading that held still in training has moved. Check {suspects}."),
    "stale": marked(
        "The model no longer describes the data. A lasting fault does that too, so rule one out "
        "before accepting a new normal."
    ),
    "drifted": marked("The adapted model has moved far from its baseline. Check {suspects}."),
    "no data": marked("No rows are arriving, so nothing is being watched."),
    "unscored": marked(
        "Rows are not being scored: no window fills before a break. They come further apart than "
        "the training rows did, or change mode too often."
    ),
    "input range": marked(
        "An input is outside the range of training, so only large faults can be seen: {suspects}."
    ),
    "no running flag": marked(
        "Rows are not being scored, as they lack the value that says whether the plant is running."
    ),
    "unknown mode": marked(
        "Rows are not being scored, as the model was not trained on the mode {mode!r}."
    ),
}
_FIT_NOTES = {
    "constant": marked("These hold still, so they are only watched for moving: {sensors}."),
    "empty": marked("These have no readings, so they are not watched: {sensors}."),
    "sparse": marked("These have too few readings to be modelled: {sensors}."),
    "calculated": marked(
        "These follow exactly from other sensors, so only that relation is watched: {sensors}."
    ),
    "counter": marked("These only count upwards, so their level is not judged: {sensors}."),
    "level drift": marked(
        "These never settled in training, so their level is allowed to drift: {sensors}."
    ),
    "excursion": marked(
        "The {needed:,} rows from {start} to {end} are far from all others, as in a shutdown, and "
        "were left out of training."
    ),
    "excursion rows": marked(
        "Rows {start} to {end} are far from all others, as in a shutdown, and were left out of "
        "training."
    ),
    "recentred": marked("Only the centre was moved; relearning everything takes {needed:,} rows."),
    "stopped": marked("Rows left out as stopped or starting: {needed:,}."),
    "redundant": marked(
        "These follow from the inputs and other sensors, so they are not judged: {sensors}."
    ),
    "offsets": marked("Only the offsets of these rows' machines were renewed."),
    "found modes": marked("The modes were found from the data, and differ most in {sensors}."),
    "one mode": marked("The rows form no separate clusters, so there is one mode."),
    "clipped": marked("Cells moved to the fences: {needed:,}."),
    "dropped": marked("Rows left out for a cell outside the fences: {needed:,}."),
    "reduced": marked(
        "{needed:,} features are too many for these windows, so a PCA of each sensor's own reduced "
        "them to its pattern: how unusual they are together."
    ),
    "sorted": marked("The training rows were out of time order, and were sorted."),
    "not renewed": marked("Left as it was, since the range has too few usable rows of it."),
    "classic alarms": marked(
        "{share:.1%} of held-out rows alarmed. Textbook limits assume independent Gaussian rows; "
        "the default method does not."
    ),
    "held-out alarms": marked(
        "{share:.1%} of held-out rows alarmed. The training rows are not all alike: check them "
        "for faults, drift or modes."
    ),
    "few rows": marked(
        "So few rows give rough control limits, and small faults may pass; {needed:,} or more "
        "would serve better."
    ),
}
_CHART_TITLES = {
    "sudden": marked("Sudden"),
    "sustained": marked("Sustained"),
    "single sensor": marked("Single sensor"),
    "stale": marked("Stale"),
}
_MIN_DIGITS, _MAX_DIGITS = 4, 15
_HOUR, _DAY = 3_600, 86_400
_TIMES_LEFT = (
    (2 * _DAY, _DAY, marked("At this rate, alarms begin in about {left} days.")),
    (2 * _HOUR, _HOUR, marked("At this rate, alarms begin in about {left} hours.")),
    (0, 60, marked("At this rate, alarms begin in about {left} minutes.")),
)


def chart_title(chart: str) -> str:
    """What a reader calls a chart. T² and SPE are the same in every language."""
    return tr(_CHART_TITLES[chart]) if chart in _CHART_TITLES else chart


def event_message(event: "Event") -> str:
    """What happened, with the first suspect in full and the others by name."""
    suspects = suspect_text(event.suspects[0]) if event.suspects else ""
    if others := [suspect.sensor for suspect in event.suspects[1:]]:
        suspects = tr("{suspect}; also {others}", suspect=suspects, others=listing(others, 3))
    message = tr(_EVENTS[event.kind], suspects=suspects, mode=event.mode)
    if event.asset:
        message = tr("{asset}: {message}", asset=event.asset, message=message)
    return sentences(message, *_outlook(event)) if event.kind == "trend" else message


def rate_text(suspect: "Suspect", step_seconds: float | None) -> str:
    """A sensor's rate of change in a trend: a day or an hour, or without times in 100 rows."""
    if suspect.rate is None:
        return ""
    message, rows = marked("{change} in 100 rows"), 100.0
    if step_seconds:
        message, rows = marked("{change} a day"), _DAY / step_seconds
        if step_seconds < 60:
            message, rows = marked("{change} an hour"), _HOUR / step_seconds
    unit = "" if suspect.feature else suspect.unit
    return tr(message, change=f"{suspect.rate * rows:+.3g} {unit}".strip())


def _outlook(event: "Event") -> Iterator[str]:
    if event.suspects and (rate := rate_text(event.suspects[0], event.step_seconds)):
        yield tr("{sensor} changes by {rate}.", sensor=event.suspects[0].sensor, rate=rate)
    if event.rows_left is None:
        return
    message = marked("At this rate, alarms begin in about {left} rows.")
    left = float(event.rows_left)
    if event.step_seconds:
        seconds = event.rows_left * event.step_seconds
        message, left = next(
            (text, seconds / unit) for least, unit, text in _TIMES_LEFT if seconds >= least
        )
    yield tr(message, left=rough(left))


def rough(estimate: float) -> str:
    """An estimate to two significant digits.

    >>> rough(1234.5), rough(0.0567)
    ('1,200', '0.057')
    """
    return f"{float(f'{estimate:.2g}'):,.10g}"


def suspect_text(suspect: "Suspect") -> str:
    """The sensor's label, and its values if it has any."""
    if suspect.reading is None:
        return suspect.label
    return tr("{sensor}: {values}", sensor=suspect.label, values=suspect_values(suspect))


def suspect_values(suspect: "Suspect") -> str:
    """The reading beside the expected value, with enough digits to tell them apart."""
    if suspect.reading is None:
        return ""
    digits = _telling_digits(suspect.reading, suspect.expected)
    reading, feature = f"{suspect.reading:.{digits}g}", suspect.feature
    if suspect.unit and not feature:
        reading = f"{reading} {suspect.unit}"
    if suspect.expected is None:
        if feature:
            return tr("{feature} reads {reading}", feature=feature, reading=reading)
        return tr("reads {reading}", reading=reading)
    expected = f"{suspect.expected:.{digits}g}"
    if feature:
        return tr(
            "{feature} reads {reading}, expected {expected}",
            feature=feature,
            reading=reading,
            expected=expected,
        )
    return tr("reads {reading}, expected {expected}", reading=reading, expected=expected)


def fit_note_text(note: "FitNote | str") -> str:
    """A note as a sentence. Model format 1 stored the sentence itself."""
    if isinstance(note, str):
        return note
    text = _fit_sentence(note)
    return tr("Mode {mode}: {note}", mode=note.mode, note=text) if note.mode else text


def version_note(version: "Version") -> str:
    """The user's comment on a version, or else how it came about."""
    return version.comment or (
        tr("first fit") if version.number == 1 else tr("accepted a new normal")
    )


def _fit_sentence(note: "FitNote") -> str:
    sensors = listing(note.sensors)
    match note.code:
        case "spikes":
            return trn(
                "{n:,} spike was left out of training: {sensors}.",
                "{n:,} spikes were left out of training: {sensors}.",
                note.count,
                sensors=sensors,
            )
        case "no mode":
            return trn(
                "{n:,} row has no mode, and was left out.",
                "{n:,} rows have no mode, and were left out.",
                note.count,
            )
    start, end = note.span or ("", "")
    message = _FIT_NOTES[note.code]
    return tr(message, sensors=sensors, needed=note.count, share=note.share, start=start, end=end)


def _telling_digits(reading: float, expected: float | None) -> int:
    if expected is None or expected == reading:
        return _MIN_DIGITS
    closeness = max(abs(expected), abs(reading)) / abs(reading - expected)
    shared_digits = int(math.log10(max(closeness, 1)))
    return min(_MAX_DIGITS, max(_MIN_DIGITS, shared_digits + 3))
