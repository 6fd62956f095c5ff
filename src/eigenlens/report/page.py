"""One offline HTML page from findings and sections. All text is escaped; none is markup."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from itertools import count
from typing import TYPE_CHECKING, Any, TypeAlias

from eigenlens import __version__
from eigenlens.messages import language, tr
from eigenlens.report.grid import Grid, Tone, written
from eigenlens.report.wording import quotes_values, sentences

if TYPE_CHECKING:
    from jinja2 import Template
    from matplotlib.figure import Figure


TALL_INCHES = 5.5
"""A half-width chart taller than this stands beside the next two."""
_EXPLORER_SCRIPTS = ("contrast.js", "scatter.js", "explorer.js")
_OPTION = re.compile(r"(?<![^\s(（，：；、])(--method \w+|--[a-z][a-z-]+|-k \w+)", re.ASCII)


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


@dataclass(frozen=True)
class Explorer:
    """The rows as `data` for the page's script to draw, search and compare. A page has only one."""

    data: Mapping[str, Any]
    caption: str


Block: TypeAlias = str | Finding | Grid | Chart | Code | Bullets | Details | Explorer | None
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
        explores = any(isinstance(b, Explorer) for s in self.sections for b in s.blocks)
        script = _asset("page.js", *(_EXPLORER_SCRIPTS if explores else ()))
        return _template().render(
            page=self,
            anchors={s.id: (f"s{i}", s.title) for i, s in enumerate(self.sections, 1) if s.id},
            language=language(),
            tr=tr,
            drawn=lambda chart: _drawn(chart, next(serial)),
            style=_asset("page.css", *(["explorer.css"] if explores else ())),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            version=__version__,
        )


def _drawn(chart: Chart, serial: int) -> dict[str, Any]:
    from eigenlens.report.plots.figure import inline_svg

    svg, points = inline_svg(chart.figure, str(serial))
    width, height = chart.figure.get_size_inches()
    shape = "wide" if width > 6 else "half tall" if height > TALL_INCHES else "half"
    return {"svg": svg, "points": points if quotes_values() else None, "shape": shape}


def _embedded(data: object) -> str:
    """JSON for the inside of a script element, where only "<" can end it early."""
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


@cache
def _asset(*names: str) -> str:
    folder = files(__package__) / "templates"
    return "".join((folder / name).read_text(encoding="utf-8") for name in names)


@cache
def _template() -> "Template":
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    jinja = Environment(
        loader=FunctionLoader(_asset),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.filters.update(
        written=written,
        options=_OPTION.split,
        kind=lambda block: type(block).__name__,
        embedded=_embedded,
    )
    return jinja.get_template("page.html")
