"""A linear chain as JSON (docs/export.md)."""

import json
from typing import Any

import numpy as np

from eigenlens.analysis.export.linear import Affine, LinearChain
from eigenlens.preprocess.spectra import savitzky_golay_taps
from eigenlens.preprocess.treatments import Treatment

FORMAT_VERSION = 1


def as_json(chain: LinearChain) -> bytes:
    """The parts that a chain lacks are left out, and a limit that does not exist is null."""
    parts: dict[str, Any] = {
        "format": FORMAT_VERSION,
        "columns": chain.columns,
        "preprocess": [_step(treatment, chain.columns) for treatment in chain.treatments],
        "mean": chain.mean,
        "scale": chain.scale,
        "scores": _affine(chain.scores),
    }
    if chain.axes is not None:
        limits = {"T2": chain.limits.t2_limit, "SPE": chain.limits.spe_limit}
        parts["components"], parts["variances"] = chain.axes.components, chain.axes.variances
        parts["limits"] = {name: None if np.isinf(at) else at for name, at in limits.items()}
    if chain.derived is not None:
        parts["derived"] = _affine(chain.derived)
    if chain.centres is not None:
        parts["centres"] = chain.centres
    if chain.prediction is not None:
        parts["prediction"] = _affine(chain.prediction) | {"classifies": chain.classifies}
    return json.dumps(parts, default=np.ndarray.tolist, ensure_ascii=False).encode()


def _step(treatment: Treatment, names: tuple[str, ...]) -> dict[str, Any]:
    columns = np.arange(len(names))[treatment.places(names)]
    step: dict[str, Any] = {"name": treatment.name, "columns": columns}
    if treatment.name == "msc":
        step["reference"] = treatment.reference
    if treatment.name == "savgol":
        step["taps"], step["weights"] = savitzky_golay_taps(len(columns), *treatment.window)
    return step


def _affine(part: Affine) -> dict[str, Any]:
    return {"names": part.names, "weights": part.weights, "offset": part.offset}
