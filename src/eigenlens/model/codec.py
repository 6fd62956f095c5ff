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
    "analysis.compress": "Packed",
    "analysis.compress_image": "PackedImage",
    "analysis.compress_table": "PackedTable",
    "analysis.forecast": "ScoreForecast",
    "analysis.forecast_lstm": "Lstm",
    "analysis.forecast_windows": "Autoregression",
    "core.decomposition": "Decomposition",
    "core.moments": "Moments",
    "core.rotation": "Rotation",
    "data.schema": "Column Schema",
    "estimators.cleaner": "Cleaning",
    "methods.canonical": "CanonicalFit",
    "methods.factor": "FactorFit",
    "methods.kernel": "KernelFit",
    "methods.kernel_solvers": "Expansion",
    "methods.mixed": "MixedFit",
    "methods.multiview": "MultiViewFit",
    "methods.probabilistic": "LatentModel",
    "methods.pursuit": "PursuitFit",
    "methods.robust": "RobustFit",
    "methods.similarity": "Kernel",
    "methods.truncated": "TruncatedFit",
    "methods.variates": "DiscriminantFit Variates",
    "model.chain": "Model Tag",
    "monitor.baseline": "Baseline Learned Scaling Settings Version",
    "monitor.charts": "PredictiveCharts",
    "monitor.classic": "ClassicCharts",
    "monitor.detector": "StreamState",
    "monitor.diagnosis": "Evidence",
    "monitor.events": "Event EventLog Suspect",
    "monitor.faults": "Fault",
    "monitor.health": "Habits Health",
    "monitor.predictor": "Predictor",
    "monitor.rolling": "RollingState",
    "monitor.rolling_window": "Window",
    "monitor.upkeep": "Drift Staleness",
    "signals.fences": "Fences",
    "signals.steps": "Carry Steps",
    "signals.windows": "Windows",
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
