"""What one step of an analysis adds to each of its outputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from eigenlens.report.page import Chart, Fact, Finding, Section


@dataclass(frozen=True, eq=False)
class Part:
    """One result as headline facts, findings, report sections, terminal text and JSON entries.

    `sections` is called only when a page is wanted, so that nothing else pays for figures.
    `cover` draws the picture that opens the page.
    """

    facts: Sequence[Fact] = ()
    findings: Sequence[Finding] = ()
    sections: Callable[[], Sequence[Section]] = tuple
    text: str = ""
    json: Mapping[str, object] = field(default_factory=dict)
    cover: Callable[[], Chart] | None = None
