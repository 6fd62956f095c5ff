"""Turn a tree of frozen results into JSON and a table of plain arrays, and back."""

import math
from dataclasses import fields
from importlib import import_module
from typing import Any

import numpy as np

from eigenlens.errors import InputError

Arrays = dict[str, np.ndarray]

# Files name these types and their fields. A type may move between modules, and keeps its name.
_STORED_IN = {
    "tasks.compress.pack": "Packed",
    "tasks.compress.image": "PackedImage",
    "tasks.compress.table": "PackedTable",
    "tasks.forecast.fit": "ScoreForecast",
    "tasks.forecast.lstm": "Lstm",
    "tasks.forecast.autoregression": "Autoregression",
    "core.decomposition": "Decomposition",
    "core.moments": "Moments",
    "core.rotation": "Rotation",
    "table.schema": "Column Schema",
    "preprocess.signals.cleaner": "Cleaning",
    "methods.cca.fit": "CanonicalFit",
    "methods.factor.fit": "FactorFit",
    "methods.kernel.fit": "KernelFit",
    "methods.kernel.solvers": "Expansion",
    "methods.mixed.fit": "MixedFit",
    "methods.multiview.fit": "MultiViewFit",
    "methods.probabilistic.fit": "LatentModel",
    "methods.pursuit.fit": "PursuitFit",
    "methods.robust.fit": "RobustFit",
    "methods.kernel.kernels": "Kernel",
    "methods.truncated.fit": "TruncatedFit",
    "methods.variates": "DiscriminantFit Variates",
    "persist.model": "Model Tag",
    "monitor.model.baseline": "Baseline Learned Scaling Settings Version",
    "monitor.model.charts": "PredictiveCharts",
    "monitor.model.classic": "ClassicCharts",
    "monitor.online.detector": "StreamState",
    "monitor.online.diagnosis": "Evidence",
    "monitor.online.events": "Event EventLog Suspect",
    "monitor.online.faults": "Fault",
    "monitor.online.health": "Habits Health",
    "monitor.model.predictor": "Predictor",
    "monitor.rolling.estimator": "RollingState",
    "monitor.rolling.window": "Window",
    "monitor.online.adaptation": "Drift Staleness",
    "preprocess.signals.fences": "Fences",
    "preprocess.signals.steps": "Carry Steps",
    "preprocess.signals.windows": "Windows",
}
HOMES = {
    name: f"eigenlens.{module}" for module, names in _STORED_IN.items() for name in names.split()
}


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
    if HOMES.get(type(value).__name__) == type(value).__module__:
        stored = {f.name: encode(getattr(value, f.name), arrays) for f in fields(value) if f.init}
        return {"type": type(value).__name__, "fields": stored}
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
            kind = getattr(import_module(HOMES[name]), name)
            return kind(**{key: decode(part, arrays) for key, part in stored.items()})
        case dict():
            raise ValueError(f"unknown entry {sorted(node)}")
    return node
