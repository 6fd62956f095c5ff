"""A short `repr` for results, which would otherwise print every array that they hold."""

import reprlib
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

Result = TypeVar("Result", bound=type)


def brief(kind: Result) -> Result:
    """Make a dataclass print its fields' names, each with its value if short or else its shape."""
    kind.__repr__ = _describe  # type: ignore[assignment,method-assign]
    return kind


def _describe(result: Any) -> str:
    names = [field.name for field in fields(result) if not field.name.startswith("_")]
    lines = [f"  {name}: {_outline(getattr(result, name))}" for name in names]
    return "\n".join([f"<{type(result).__name__}>", *lines])


def _outline(value: object) -> str:
    if shape := getattr(value, "shape", ()):
        return f"array of {' x '.join(map(str, shape))}"
    if is_dataclass(value) or callable(value):
        return f"<{type(value).__name__}>"
    if isinstance(value, tuple | list | dict) and value:
        return f"{type(value).__name__} of {len(value):,}"
    return f"{value:.4g}" if isinstance(value, float) else reprlib.repr(value)
