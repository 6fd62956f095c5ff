"""Turn a tree of frozen results into JSON and a table of plain arrays, and back."""

import math
from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import Any

import numpy as np

from eigenlens.errors import InputError

Arrays = dict[str, np.ndarray]


def encode(value: Any, arrays: Arrays) -> Any:
    """Return the JSON form of `value`; its arrays are added to `arrays` and stand in by name."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays[name := f"array{len(arrays)}"] = value
        return {"array": name}
    if isinstance(value, list):
        return [encode(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": encode(list(value), arrays)}
    if isinstance(value, dict):
        return {"dict": [encode(list(pair), arrays) for pair in value.items()]}
    if is_dataclass(value) and type(value).__module__.startswith("eigenlens."):
        stored = {f.name: encode(getattr(value, f.name), arrays) for f in fields(value) if f.init}
        return {"type": f"{type(value).__module__}:{type(value).__name__}", "fields": stored}
    raise InputError(
        f"a {type(value).__name__} cannot be stored in a model file, which holds numbers and text "
        "and never code"
    )


def decode(node: Any, arrays: Arrays) -> Any:
    """The inverse of `encode`. Anything else raises `KeyError`, `TypeError` or `ValueError`."""
    match node:
        case list():
            return [decode(item, arrays) for item in node]
        case {"float": text}:
            return float(text)
        case {"array": name}:
            return arrays[name]
        case {"tuple": items}:
            return tuple(decode(items, arrays))
        case {"dict": pairs}:
            return dict(decode(pairs, arrays))
        case {"type": str(name), "fields": dict(stored)}:
            return _stored_type(name)(**{key: decode(v, arrays) for key, v in stored.items()})
        case dict():
            raise ValueError(f"unknown entry {sorted(node)}")
    return node


def _stored_type(name: str) -> Any:
    module, _, title = name.partition(":")
    if module.startswith("eigenlens.") and is_dataclass(
        kind := getattr(import_module(module), title)
    ):
        return kind
    raise KeyError(name)
