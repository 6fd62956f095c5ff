"""One offline HTML page from findings and sections. All text is escaped; none is markup."""

import base64
import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from itertools import count
from typing import TYPE_CHECKING, Any, TypeAlias

from eigenlens import __version__
from eigenlens.messages import language, tr
from eigenlens.report.grid import Grid, Tone, written
from eigenlens.report.wording import sentences

if TYPE_CHECKING:
    from jinja2 import Template
    from matplotlib.figure import Figure


TALL_INCHES = 5.5
"""A half-width chart taller than this stands beside the next two."""
_OPTION = re.compile(r"(?<![^\s(])(--method \w+|--[a-z][a-z-]+|-k \w+)")


@dataclass(frozen=True)
class Fact:
    """A headline number with a few words under it."""

    value: str
    label: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Finding:
    """One conclusion: a short `headline`, then its `detail`. `section` is its evidence's id."""

    headline: str
    detail: str = ""
    tone: Tone = "plain"
    section: str = ""

    def __str__(self) -> str:
        return sentences(self.headline, self.detail)


@dataclass(frozen=True)
class Chart:
    """A figure, its title and how to read it. One over 6 inches wide takes the whole line."""

    figure: "Figure"
    title: str
    caption: str = ""


@dataclass(frozen=True)
class Code:
    """A command or formula, to be copied as it is."""

    text: str


@dataclass(frozen=True)
class Bullets:
    """A plain list."""

    items: Sequence[str]


@dataclass(frozen=True)
class Details:
    """Evidence for the few who want it: folded on screen, open in print."""

    summary: str
    blocks: "Sequence[Block]"


Block: TypeAlias = str | Finding | Grid | Chart | Code | Bullets | Details | None
"""A string is a paragraph, and None is skipped."""


@dataclass(frozen=True)
class Section:
    """A titled run of blocks. Findings point to it by its `id`, which is never shown."""

    title: str
    blocks: Sequence[Block]
    id: str = ""


@dataclass(frozen=True)
class Page:
    """A report. The `cover` stands beside the findings."""

    title: str
    subtitle: str = ""
    facts: Sequence[Fact] = ()
    findings: Sequence[Finding] = ()
    sections: Sequence[Section] = ()
    kind: str = field(default_factory=lambda: tr("Report"))
    cover: Chart | None = None

    def html(self) -> str:
        """The whole page. Its policy forbids every request, and any script but its own."""
        serial = count()
        script = _asset("page.js")
        return _template().render(
            page=self,
            anchors={s.id: (f"s{i}", s.title) for i, s in enumerate(self.sections, 1) if s.id},
            language=language(),
            tr=tr,
            drawn=lambda chart: _drawn(chart, next(serial)),
            style=_asset("page.css"),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            version=__version__,
        )


def _drawn(chart: Chart, serial: int) -> dict[str, Any]:
    from eigenlens.report.plots.figure import inline_svg

    svg, points = inline_svg(chart.figure, str(serial))
    named = json.dumps(points, ensure_ascii=False, separators=(",", ":")) if points else ""
    width, height = chart.figure.get_size_inches()
    shape = "wide" if width > 6 else "half tall" if height > TALL_INCHES else "half"
    # Inside a script element only "<" can end the data early.
    return {"svg": svg, "points": named.replace("<", "\\u003c"), "shape": shape}


@cache
def _asset(name: str) -> str:
    return files(__package__).joinpath("templates", name).read_text(encoding="utf-8")


@cache
def _template() -> "Template":
    from jinja2 import Environment, StrictUndefined

    jinja = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    jinja.filters.update(
        written=written, options=_OPTION.split, kind=lambda block: type(block).__name__
    )
    return jinja.from_string(_asset("page.html"))
