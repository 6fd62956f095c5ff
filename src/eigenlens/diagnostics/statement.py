"""What a diagnostic found, as a code with its numbers, and how a report puts that into words."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from eigenlens.messages import tr
from eigenlens.report.wording import components, metric_name, percentage, sentences, series

Templates: TypeAlias = Mapping[str, str | Callable[..., str]]
"""For each code, a marked message, or a function of the fields where a message will not do."""


class Statement:
    """A `code`, and the numbers and names that its sentence needs."""

    def __init__(self, code: str, /, **fields: Any) -> None:
        self.code = code
        self.fields = fields

    def __repr__(self) -> str:
        return f"Statement({self.code!r}, **{self.fields!r})"


def worded(statements: Iterable[Statement], templates: Templates) -> str:
    """Write statements as one paragraph, in the reader's language.

    A field's name says how it is written: `components` as a count with its noun, `columns` as a
    series, `metric` in words, and any that ends in `share` as a percentage.

    >>> kept = Statement("kept", components=2, share=0.958)
    >>> worded([kept], {"kept": "{components} hold {share}."})
    '2 components hold 96%.'
    """
    return sentences(*(_sentence(one, templates[one.code]) for one in statements))


def _sentence(statement: Statement, template: str | Callable[..., str]) -> str:
    fields = {name: _field(name, value) for name, value in statement.fields.items()}
    return tr(template, **fields) if isinstance(template, str) else template(**fields)


def _field(name: str, value: Any) -> Any:
    if name == "components":
        return components(value)
    if name == "metric":
        return metric_name(value)
    if name == "columns":
        return series(value)
    return percentage(value) if name.endswith("share") else value
