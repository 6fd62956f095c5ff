"""A linear chain as JSON (docs/export.md)."""

import json
from typing import Any

import numpy as np

from eigenlens.analysis.export.linear import Affine, LinearChain
from eigenlens.errors import InputError
from eigenlens.messages import setting, tr

FORMAT_VERSION = 1


def as_json(chain: LinearChain) -> bytes:
    """The parts that a chain lacks are left out, and a limit that does not exist is null."""
    if chain.treatments:
        raise InputError(
            tr(
                "JSON holds matrices only, and this model begins with {step}; export it as .onnx",
                step=setting("preprocess", str(chain.treatments[0])),
            )
        )
    parts: dict[str, Any] = {
        "format": FORMAT_VERSION,
        "columns": chain.columns,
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


def _affine(part: Affine) -> dict[str, Any]:
    return {"names": part.names, "weights": part.weights, "offset": part.offset}
