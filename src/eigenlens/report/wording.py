"""The turns of phrase that findings share."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from eigenlens.messages import marked, tr
from eigenlens.persist.model import Tag
from eigenlens.report.grid import counted
from eigenlens.table.table import Table

_RESULT_COLUMNS = (
    marked("cluster"), marked("composite"), marked("rank"), marked("prediction"), marked("outside"),
    marked("outlier"), marked("score_distance"), marked("orthogonal_distance"),
    marked("log_likelihood"),
)  # fmt: skip


_quoting = ContextVar("quoting", default=True)


@contextmanager
def without_values() -> Iterator[None]:
    """Write sentences and pages that quote no cell of the table."""
    token = _quoting.set(False)
    try:
        yield
    finally:
        _quoting.reset(token)


_METRICS = {
    "r2": "R²",
    "accuracy": marked("accuracy"),
    "balanced_accuracy": marked("balanced accuracy"),
}


def quotes_values() -> bool:
    """Whether the value of a cell may be shown."""
    return _quoting.get()


def series(items: Iterable[object]) -> str:
    """Join items as in a sentence.

    >>> series("a"), series("abc")
    ('a', 'a, b and c')
    """
    *others, last = map(str, items)
    if not others:
        return last
    separator = tr("; ") if any("," in item for item in (*others, last)) else tr(", ")
    return tr("{items} and {last}", items=separator.join(others), last=last)


def sentences(*parts: str) -> str:
    """Join whole sentences into a paragraph, and skip the empty ones.

    >>> sentences("One.", "", "Two."), sentences("一。", "二。")
    ('One. Two.', '一。二。')
    """
    spaced = (part if part.endswith(("。", "？", "：")) else f"{part} " for part in parts if part)
    return "".join(spaced).rstrip()


def interval(low: object, high: object) -> str:
    """A range by its two ends."""
    return tr("{low} to {high}", low=low, high=high)


def components(k: int) -> str:
    """1 component, 2 components, ..."""
    return counted(k, "component")


def percentage(share: float) -> str:
    """A whole percentage, unless that would say none or all of something that is neither.

    >>> percentage(0.7296), percentage(0.9984), percentage(0.00042), percentage(1 - 1e-16)
    ('73%', '99.84%', '0.042%', '100%')
    """
    if 0.995 <= share < 1 - 1e-12:
        return f"{100 * min(share, 0.9999):.4g}%"
    if 1e-12 < share < 0.01:
        return f"{100 * share:.2g}%" if share >= 1e-5 else tr("under 0.001%")
    return f"{share:.0%}"


def result_heading(name: str) -> str:
    """What a page or a workbook calls a column that the analysis adds to scores.csv."""
    return tr(name) if name in _RESULT_COLUMNS else name


def is_number(label: str) -> bool:
    """Whether a column is named by a bare number, as a wavelength is."""
    return re.fullmatch(r"-?\d+([.,]\d*)?", label) is not None


def spoken(label: str) -> str:
    """A column's label for the middle of a sentence, where a bare number would read as a value."""
    return tr("column {number}", number=label) if is_number(label) else label


def column_labels(columns: Sequence[str], tags: Mapping[str, Tag] | None = None) -> list[str]:
    """What to call each column: its tag's description, with its name too if that is shared."""
    known = tags or {}
    labels = [(known[name].description if name in known else "") or name for name in columns]
    seen = Counter(labels)
    return [
        label if seen[label] == 1 or label == name else f"{label} ({name})"
        for name, label in zip(columns, labels, strict=True)
    ]


def p_text(p_value: float) -> str:
    """A p-value as a paper gives it."""
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def row_labels(table: Table, places: Sequence[int] | None = None) -> Sequence[str] | None:
    """What to call each row; None if their numbers say it all. `places` are those of a sample.

    A bare number would read as a count, so it gets a sign. A name that many rows share, such as
    that of a machine, gets the row's number too.
    """
    names = table.row_names
    places = places if table.places is None else table.places.tolist()
    if names is None:
        return None if places is None else _RowNumbers(places)
    if table.schema.names("identifier"):
        names = [f"#{name}" if name and name.isdigit() else name for name in names]
    shared = len(set(names)) <= len(names) / 2
    return [
        name if name and not shared else f"{name or ''} {row_label(None, place)}".lstrip()
        for name, place in zip(names, places or range(len(names)), strict=True)
    ]


@dataclass(frozen=True)
class _RowNumbers(Sequence[str]):
    """Labels that are worded on demand, as a report names few of many rows."""

    places: Sequence[int]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, row: Any) -> str:
        return row_label(None, self.places[row])


def row_label(labels: Sequence[str] | None, row: int) -> str:
    """A row's label, or else its number from 1."""
    return (labels is not None and labels[row]) or tr("row {number:,}", number=row + 1)


def metric_name(metric: str) -> str:
    """A scikit-learn metric as it is written in a sentence."""
    return tr(_METRICS[metric]) if metric in _METRICS else metric.replace("_", " ")
