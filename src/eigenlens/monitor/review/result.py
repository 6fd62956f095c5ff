"""What a review found."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.io.atomic import PathLike, replacing_all
from eigenlens.report.language import KeepsLanguage
from eigenlens.table.time_order import time_text

if TYPE_CHECKING:
    from eigenlens.monitor.review.fit import Segmentation
    from eigenlens.table.table import Table

OUTPUTS = ("report.html", "review.json")
Place: TypeAlias = str | float
"""An ISO time on the table's clock; without timestamps, its counter or the row's number."""


def plain_place(place: Any) -> Place:
    """A time, a counter or a row's number, as JSON can hold it."""
    if isinstance(place, np.datetime64):
        return str(time_text(place))
    return int(place) if float(place).is_integer() else float(place)


@dataclass(frozen=True)
class Spell:
    """Some rows in a row, from `start` to `end` inclusive; or a gap between those two."""

    start: Place
    end: Place
    rows: int


@dataclass(frozen=True)
class Departure:
    """A sensor's `shift`, in its unit, from what the others imply, and its `noise` as a ratio.

    `by_noise` says that the second is the greater change.
    """

    sensor: str
    shift: float
    noise: float
    by_noise: bool


@dataclass(frozen=True)
class Period(Spell):
    """Rows in which the sensors relate in one way. `departures` set it apart from the baseline."""

    baseline: bool
    departures: tuple[Departure, ...]


@dataclass(frozen=True)
class SensorProblem:
    """A sensor that says little: its `share` of missing rows, its frozen or silent `spells`, or the
    `sources` that it is calculated from.
    """

    sensor: str
    kind: Literal["constant", "nearly empty", "frozen", "silent", "calculated", "counter"]
    share: float = 0.0
    spells: tuple[Spell, ...] = ()
    sources: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class HistoryTrace:
    """What the page draws: the rows in time order with their `places`, and the residuals."""

    table: "Table"
    places: np.ndarray
    stopped: np.ndarray
    sensors: tuple[str, ...]
    segmentation: "Segmentation"

    def levels(self, sensor: str) -> Floats:
        """The sensor's difference from what the others imply, block by block."""
        return self.segmentation.levels[:, self.sensors.index(sensor)]


@dataclass(frozen=True, eq=False, repr=False)
class Review(KeepsLanguage):
    """A history's `periods`, `stops`, `outages` and doubtful `sensors`, and a proposed baseline.

    `running` is the condition that tells stops, given or found. `proposal` holds the keywords of
    `Monitor.fit` for the baseline, and `command` is the same for the shell.
    """

    title: str
    n_rows: int
    periods: tuple[Period, ...]
    running: str | None
    stops: tuple[Spell, ...]
    outages: tuple[Spell, ...]
    sensors: tuple[SensorProblem, ...]
    proposal: dict[str, Any]
    command: str
    notes: tuple[str, ...]
    timeline: HistoryTrace

    def __repr__(self) -> str:
        return self.summary()

    def summary(self) -> str:
        """Put the review in words.

        Returns
        -------
        text : what the command prints
        """
        from eigenlens.monitor.review.report import review_text

        return review_text(self)

    def to_dict(self) -> dict[str, Any]:
        """Give the review as plain values.

        Returns
        -------
        dict : what `--json` prints
        """
        names = ("periods", "stops", "outages", "sensors")
        found = {name: [asdict(each) for each in getattr(self, name)] for name in names}
        proposed = {"running": self.running, "baseline": self.proposal, "command": self.command}
        return {"rows": self.n_rows, **found, **proposed, "notes": list(self.notes)}

    def write(self, folder: PathLike) -> Path:
        """Write the page with the timeline into a folder, and the findings as JSON beside it.

        Returns
        -------
        path : that of the page
        """
        from eigenlens.monitor.review.report import review_page

        paths = [Path(folder, name) for name in OUTPUTS]
        with replacing_all(paths) as (page, findings):
            page.write_text(review_page(self).html(), encoding="utf-8")
            plain = json.dumps(self.to_dict(), ensure_ascii=False, indent=1)
            findings.write_text(plain, encoding="utf-8")
        return paths[0]
