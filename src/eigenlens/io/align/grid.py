"""The time step that readings are aligned to, and how it is learned. Times are microseconds."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from eigenlens.errors import InputError
from eigenlens.messages import tr

SECOND = 1_000_000
_DAY = 86_400 * SECOND
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3_600, "d": 86_400}
_ROUND_STEPS = np.concatenate(
    [
        np.outer([1_000, 10_000, 100_000], [1, 2, 2.5, 5]).ravel(),
        np.outer([SECOND, 60 * SECOND], [1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30]).ravel(),
        3_600 * SECOND * np.array([1, 2, 3, 4, 6, 8, 12, 24, 168]),
    ]
)
_JITTER = 0.07  # of a step; neighbouring round steps are at least 20% apart
_HOLD_MARGIN = 3  # times a tag's longest ordinary silence
MIN_HOLD = 5
FOREVER = 2**50  # rows


@dataclass(frozen=True)
class TimeGrid:
    """Rows stand at `offset` plus multiples of `step`, and each takes a step's readings.

    That step begins `early` before the row's time. A tag's last value is held for `holds[tag]`
    rows, or else for `hold`. Up to `bridge` steps in a row in which no tag reports become rows of
    held values; a longer silence is a break in time. `good` holds the good quality codes, if they
    are not the usual ones.
    """

    step: int
    offset: int = 0
    early: int = 0
    holds: dict[str, int] = field(default_factory=dict, hash=False)
    hold: int = MIN_HOLD
    bridge: int = 0
    good: tuple[str, ...] = ()

    def rows_of(self, times: np.ndarray) -> np.ndarray:
        """The number of the row that each time belongs to."""
        return np.asarray((times - (self.offset - self.early)) // self.step)

    def times_of(self, rows: np.ndarray) -> np.ndarray:
        """The rows' own times, as datetime64."""
        return np.asarray(rows * self.step + self.offset, "datetime64[us]")

    def on_step(self, step: int) -> "TimeGrid":
        """The grid with another step, on which values are held for as long as before."""
        if step == self.step:
            return self
        holds = {
            tag: min(max(MIN_HOLD, rows * self.step // step), FOREVER)
            for tag, rows in self.holds.items()
        }
        bridge = max((self.bridge + 1) * self.step // step - 1, 0)
        return replace(self, step=step, offset=0, early=0, holds=holds, bridge=bridge)


def read_span(text: object) -> int:
    """A span of time in microseconds, or 0 if the text is none.

    >>> read_span("1.5 s"), read_span("soon")
    (1500000, 0)
    """
    span = re.fullmatch(r"([0-9]{1,7}(?:\.[0-9]+)?) ?(ms|s|min|m|h|d)", str(text).strip().lower())
    return round(float(span[1]) * _SECONDS[span[2]] * SECOND) if span else 0


def parse_step(text: object) -> int:
    """The same, refusing all but a span of time."""
    if not (step := read_span(text)):
        raise InputError(
            tr(
                "a span of time is written like 500ms, 30s, 15min, 1h or 1d; got {text!r}",
                text=text,
            )
        )
    return step


def learn_grid(reports: dict[str, np.ndarray], every: int | None = None) -> TimeGrid:
    """The grid for tags that reported at these sorted times: on `every`, or most tags' step.

    >>> minutes = 60 * SECOND * np.arange(100)
    >>> grid = learn_grid({"flow": minutes, "level": minutes, "assay": minutes[::10]})
    >>> grid.step // SECOND, grid.holds
    (60, {'flow': 5, 'level': 5, 'assay': 30})
    """
    times = np.concatenate(list(reports.values()))
    gaps = {tag: gap[gap > 0] for tag, at in reports.items() for gap in [np.diff(at)]}
    usual = every or _commonest_step([gap for gap in gaps.values() if len(gap)])
    by_calendar = not every and usual > 27 * _DAY  # months and years have no fixed length
    step = _DAY if by_calendar else usual
    span = int(np.ptp(times))
    silences = {tag: round(_longest_silence(gap, span) / step) for tag, gap in gaps.items()}
    holds = {tag: max(MIN_HOLD, _HOLD_MARGIN * rows) for tag, rows in silences.items()}
    holds |= {tag: FOREVER for tag, gap in gaps.items() if not len(gap)}  # such as a setpoint
    bridge = 0 if by_calendar else max(min(silences.values()) - 1, 0)
    return TimeGrid(step, *_phase(times, step), holds, bridge=bridge)


def grid_of_rows(times: np.ndarray, values: np.ndarray, tags: Sequence[str]) -> TimeGrid | None:
    """The grid of a wide table, whose tags may come live only when they change."""
    order = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnat(times))]
    stamps = times[order].astype("datetime64[us]").view(np.int64)
    if not len(stamps) or stamps[0] == stamps[-1]:
        return None
    grid = learn_grid({"": stamps})
    holds = {}
    for j, tag in enumerate(tags):
        column = values[order, j]
        changes = np.flatnonzero(column[1:] != column[:-1])
        rest = int(np.diff(changes, prepend=-1, append=len(column) - 1).max())
        holds[tag] = max(grid.holds[""], _HOLD_MARGIN * rest) if len(changes) else FOREVER
    return TimeGrid(grid.step, grid.offset, grid.early, holds)


def round_step(step: int) -> int:
    """The round step that this one differs from by jitter alone, if there is one."""
    nearest = int(_ROUND_STEPS[np.abs(np.log(_ROUND_STEPS / step)).argmin()])
    return step if abs(step - nearest) > _JITTER * nearest else nearest


def _commonest_step(gaps: list[np.ndarray]) -> int:
    """Of steps that equally many tags have, the shortest. Without any, a second."""
    counts = Counter(sorted(map(_usual_step, gaps)))
    return counts.most_common(1)[0][0] if counts else SECOND


def _usual_step(gaps: np.ndarray) -> int:
    """The median interval, or a round one near it if the intervals jitter."""
    median = int(np.quantile(gaps, 0.5, method="lower"))
    return median if np.mean(gaps == median) > 0.5 else round_step(median)


def _longest_silence(gaps: np.ndarray, span: int) -> int:
    """For a tag that is polled, its period, whatever its outages; else its longest interval."""
    if not len(gaps):
        return span
    median, long = np.quantile(gaps, [0.5, 0.9], method="lower")
    return int(median if long <= 1.5 * median else gaps.max())


def _phase(times: np.ndarray, step: int) -> tuple[int, int]:
    """`offset` and `early`: times that cluster around a multiple of the step stay together."""
    phases = np.sort(times % step)
    if phases[0] == phases[-1]:
        return int(phases[0]), 0
    gaps = np.diff(phases)
    widest = int(gaps.argmax())
    straddles = gaps[widest] > step / 2
    return 0, int(step - phases[widest] - gaps[widest] // 2) if straddles else 0
