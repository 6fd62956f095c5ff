"""The baseline's ranges, and the command that trains a monitor on them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from eigenlens.core.series import true_runs
from eigenlens.io.options import ReadOptions, command_line
from eigenlens.monitor.review.result import HistoryTrace

_WHOLE_DAYS_FROM = np.timedelta64(20, "D")


def baseline_ranges(timeline: HistoryTrace) -> list[str]:
    """Each run of baseline periods, a block short of its neighbours; none if all rows are in it."""
    found, places = timeline.segmentation, timeline.places
    if found.baseline.all():
        return []
    edges, block = [0, *found.starts[1:], len(places)], len(places) // len(found.block_starts)
    ranges = []
    for first, last in true_runs(found.baseline).tolist():
        start, stop = edges[first], edges[last]
        margin = min(block, (stop - start) // 4)
        ends = places[[start + margin * (start > 0), stop - 1 - margin * (stop < len(places))]]
        if ends.dtype.kind != "M":
            ranges.append(f"{ends[0]:.15g}..{ends[1]:.15g}")
        elif ends[1] - ends[0] < _WHOLE_DAYS_FROM:
            ranges.append("..".join(np.datetime_as_string(ends, "s")))
        else:
            inward = np.array([int(start > 0), -int(stop < len(places))], "timedelta64[D]")
            ranges.append("..".join(np.datetime_as_string(ends + inward, "D")))
    return ranges


def fit_command(paths: Sequence[str], options: ReadOptions, proposal: Mapping[str, Any]) -> str:
    """The shell command, or without files the Python call."""
    keywords = options.given | dict(proposal)
    if paths:
        return command_line(["monitor", "fit"], paths, {"output": "monitor.npz", **keywords})
    arguments = "".join(f", {name}={value!r}" for name, value in keywords.items())
    return f"el.Monitor().fit(data{arguments})"
