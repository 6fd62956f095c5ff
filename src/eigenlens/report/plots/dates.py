"""Dates on an axis, in figures alone, so that they read the same in every language."""

from typing import Any

from matplotlib import dates
from matplotlib.axis import Axis

_FORMATS = ["%Y", "%Y-%m", "%m-%d", "%H:%M", "%H:%M", "%H:%M:%S"]
"""For ticks that are years, months, days, hours, minutes and seconds apart."""
_DAY_STARTS = ["%Y", "%Y-%m", "%m-%d", "%m-%d", "%H:%M", "%H:%M:%S"]


def date_ticks(axis: Axis, fewest: int = 3) -> None:
    """Give an axis of times at most seven ticks; call it once the data is drawn."""
    untyped: Any = dates
    first, last = axis.get_view_interval()
    in_days = fewest <= abs(last - first) < 31 * fewest  # round days put the 31st beside the 1st
    ticks = untyped.AutoDateLocator(minticks=fewest, maxticks=7, interval_multiples=not in_days)
    axis.set_major_locator(ticks)
    axis.set_major_formatter(
        untyped.ConciseDateFormatter(
            ticks, formats=_FORMATS, zero_formats=_DAY_STARTS, show_offset=False
        )
    )
