"""What one step of an analysis adds to each of its outputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.persist.model import Model
from eigenlens.report.page import Chart, Fact, Finding, Section

if TYPE_CHECKING:
    from eigenlens.table.table import Table


@dataclass(frozen=True, eq=False)
class Part:
    """A result with its findings, report sections, terminal text, JSON entries and score columns.

    `sections` is called only when a page is wanted, so that nothing else pays for figures.
    `columns` takes rows with their scores: the analysed table, or each batch of a streamed file.
    `groups` names one of those columns by which the scores are best coloured. `cover` draws
    the picture that opens the page.
    """

    name: str
    result: Any = None
    facts: Sequence[Fact] = ()
    findings: Sequence[Finding] = ()
    sections: Callable[[], Sequence[Section]] = tuple
    text: str = ""
    json: Mapping[str, Any] = field(default_factory=dict)
    columns: Callable[["Table", Floats], Mapping[str, np.ndarray]] | None = None
    groups: str | None = None
    cover: Callable[[], Chart] | None = None


@dataclass(frozen=True, eq=False)
class Embedding:
    """A method's new coordinates, called `names`, and the part that presents them.

    `scores` are those of the analysed rows. `score` and `model` are None for a method that cannot
    place new rows. `loadings` has a row for each name and a column for each of `variables`.
    """

    title: str
    names: Sequence[str]
    scores: Floats
    part: Part
    score: Callable[["Table"], Floats] | None = None
    model: Model | None = None
    loadings: Floats | None = None
    variables: Sequence[str] = ()
    columns: tuple[str, ...] = ()
    """The table's columns that took part, if those may differ from its measurements."""
