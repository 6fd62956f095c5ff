"""Turn a tree of frozen results into JSON and a table of plain arrays, and back."""

import math
from dataclasses import fields
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np

from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.persist.migrations import MIGRATIONS
from eigenlens.persist.names import STORED

Arrays = dict[str, np.ndarray]

_PLAIN = (str, type(None), bool, int)
_STORED_NAMES = {f"eigenlens.{stored.home}": name for name, stored in STORED.items()}


class UnknownNameError(ValueError):
    """A type or a field that this release does not know, and so a later one wrote."""


def stored_name(value: object) -> str | None:
    """The name under which a value's class is stored, if it has one."""
    return _STORED_NAMES.get(f"{type(value).__module__}:{type(value).__name__}")


def encode(value: Any, arrays: Arrays, *, keep_foreign: bool = False) -> Any:
    """Return the JSON form of `value`; its arrays are added to `arrays` and stand in by name.

    An object that has no such form is refused, or with `keep_foreign` left as it is.
    """
    return _encoded(arrays, keep_foreign, value)


def _encoded(arrays: Arrays, keep_foreign: bool, value: Any) -> Any:
    if type(value) in _PLAIN:
        return value
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else {"float": repr(value)}
    part = partial(_encoded, arrays, keep_foreign)
    if isinstance(value, tuple):
        return {"tuple": [*map(part, value)]}
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays[key := f"array{len(arrays)}"] = value
        return {"array": key}
    if isinstance(value, list):
        return [*map(part, value)]
    if isinstance(value, dict):
        return {"dict": [[part(key), part(item)] for key, item in value.items()]}
    if name := stored_name(value):
        kind: type = type(value)
        keys = _keys(kind, name).items()
        return {"type": name, "fields": {key: part(getattr(value, own)) for own, key in keys}}
    if keep_foreign:
        return value
    raise InputError(
        tr(
            "a {kind} cannot be stored in a model file, which holds numbers and text and never "
            "code",
            kind=type(value).__name__,
        )
    )


def decode(node: Any, arrays: Arrays) -> Any:
    """The inverse of `encode`. Anything else raises `KeyError`, `TypeError` or `ValueError`."""
    if not isinstance(node, (list, dict)):
        return node
    match node:
        case {"tuple": items}:
            return tuple(decode(items, arrays))
        case list():
            return [decode(item, arrays) for item in node]
        case {"float": text}:
            return float(text)
        case {"array": name}:
            return arrays[name]
        case {"dict": pairs}:
            return dict(decode(pairs, arrays))
        case {"type": str(name), "fields": dict(stored)}:
            return _build(name, {key: decode(part, arrays) for key, part in stored.items()})
    raise UnknownNameError(", ".join(node))


def _build(name: str, parts: dict[str, Any]) -> object:
    if name not in STORED:
        raise UnknownNameError(name)
    module, _, class_name = STORED[name].home.partition(":")
    kind = getattr(import_module(f"eigenlens.{module}"), class_name)
    if name in MIGRATIONS:
        parts = MIGRATIONS[name](parts)
    arguments = {STORED[name].fields.get(key, key): part for key, part in parts.items()}
    if unknown := arguments.keys() - _keys(kind, name).keys():
        raise UnknownNameError(f"{name}.{min(unknown)}")
    return kind(**arguments)


@cache
def _keys(kind: type, name: str) -> dict[str, str]:
    """The key in a file of each attribute of a stored class."""
    keys = {attribute: key for key, attribute in STORED[name].fields.items()}
    return {f.name: keys.get(f.name, f.name) for f in fields(kind) if f.init}


def is_storable(value: object) -> bool:
    """Whether a model file can hold a value."""
    try:
        encode(value, {})
    except InputError:
        return False
    return True
