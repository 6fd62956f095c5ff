"""The settings that say when an event should interrupt a person."""

import math
from dataclasses import dataclass
from typing import NamedTuple, get_args

from eigenlens.errors import InputError
from eigenlens.io.align.grid import read_span
from eigenlens.messages import tr
from eigenlens.monitor.online.events import Severity

Delay = int | str | None
"""A number of rows, a span of time such as "10min", or None for the default."""


class AlertRules(NamedTuple):
    """`AlertSettings` with delays in scored rows, each of which stands for `stride` rows."""

    on_delay: int | None
    off_delay: int | None
    severity: Severity
    stride: int


@dataclass(frozen=True)
class AlertSettings:
    """The on and off delays, and the least severity that alerts."""

    on_delay: Delay = None
    off_delay: Delay = None
    severity: Severity = "medium"

    def __post_init__(self) -> None:
        for delay in self.on_delay, self.off_delay:
            if delay is not None and _rows(delay) is None and not _span(delay):
                raise InputError(
                    tr(
                        "a delay is a number of rows, or a span of time such as 30s, 10min or 2h; "
                        "got {delay!r}",
                        delay=delay,
                    )
                )
        if self.severity not in get_args(Severity):
            raise InputError(
                tr(
                    "the least severity that alerts is 'low', 'medium' or 'high'; got {severity!r}",
                    severity=self.severity,
                )
            )

    def rules(self, step: int | None, stride: int) -> AlertRules:
        """For rows that are `step` microseconds apart, and of which one in `stride` is scored."""
        on, off = (_scored_rows(delay, step, stride) for delay in (self.on_delay, self.off_delay))
        return AlertRules(on, off, self.severity, stride)


def _rows(delay: Delay) -> int | None:
    return int(str(delay)) if str(delay).strip().isdecimal() else None


def _span(delay: Delay) -> int | None:
    return read_span(delay) if isinstance(delay, str) else None


def _scored_rows(delay: Delay, step: int | None, stride: int) -> int | None:
    if delay is None:
        return None
    if (rows := _rows(delay)) is not None:
        return max(1, math.ceil(rows / stride))
    if step is None:
        raise InputError(
            tr(
                "the training rows have no times, so give the delay {delay!r} as a number of rows",
                delay=delay,
            )
        )
    return math.ceil((_span(delay) or step) / step / stride)
