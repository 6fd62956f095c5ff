"""A linear chain, with its preprocessing, as an ONNX graph in float64 (docs/export.md)."""

import json
from typing import Any

import numpy as np

from eigenlens.analysis.export.linear import Affine, LinearChain
from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.missing.conditional import reciprocal
from eigenlens.errors import import_extra
from eigenlens.methods.pca.steps import Distances
from eigenlens.preprocess.spectra import savitzky_golay_taps
from eigenlens.preprocess.treatments import Treatment

_OPSET, _IR_VERSION = 13, 7  # of 2020, so that old runtimes take the file
Operand = str | np.ndarray | float


class _Graph:
    """Collects nodes. A value is known by its name, and an array or number becomes a constant."""

    def __init__(self) -> None:
        self._onnx = import_extra("onnx", "onnx")
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._outputs: list[Any] = []

    def __call__(self, operator: str, *operands: Operand, **attributes: object) -> str:
        inputs, name = list(map(self._named, operands)), f"value{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node(operator, inputs, [name], **attributes))
        return name

    def output(self, name: str, value: str, *width: int, kind: type = np.float64) -> None:
        self._nodes.append(self._onnx.helper.make_node("Identity", [value], [name]))
        self._outputs.append(self._described(name, kind, *width))

    def affine(self, rows: str, part: Affine) -> str:
        return self("Add", self("MatMul", rows, part.weights), part.offset)

    def squares(self, rows: str, *, column: bool = False) -> str:
        """Each row's sum of squares."""
        return self("ReduceSum", self("Mul", rows, rows), np.array([1]), keepdims=int(column))

    def serialised(self, n_columns: int, metadata: dict[str, object]) -> bytes:
        helper, rows = self._onnx.helper, self._described("rows", np.float64, n_columns)
        model = helper.make_model(
            helper.make_graph(self._nodes, "eigenlens", [rows], self._outputs, self._constants),
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
            producer_name="eigenlens",
        )
        helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
        return bytes(model.SerializeToString())

    def _described(self, name: str, kind: type, *width: int) -> Any:
        helper = self._onnx.helper
        element = helper.np_dtype_to_tensor_dtype(np.dtype(kind))
        return helper.make_tensor_value_info(name, element, ["n_rows", *width])

    def _named(self, operand: Operand) -> str:
        if isinstance(operand, str):
            return operand
        name = f"constant{len(self._constants)}"
        self._constants.append(self._onnx.numpy_helper.from_array(np.asarray(operand), name))
        return name


def as_onnx(chain: LinearChain) -> bytes:
    """One input of raw rows; the scores are the first output."""
    graph, rows = _Graph(), "rows"
    for treatment in chain.treatments:
        rows = _with_treatment(graph, rows, treatment, chain.columns)
    standard = graph("Div", graph("Sub", rows, chain.mean), chain.scale)
    graph.output("scores", scores := graph.affine(standard, chain.scores), len(chain.scores.names))
    metadata: dict[str, object] = {"columns": chain.columns, "scores": chain.scores.names}
    if chain.axes is not None:
        _add_distances(graph, standard, chain.axes, chain.limits)
        limits = {"T2_limit": chain.limits.t2_limit, "SPE_limit": chain.limits.spe_limit}
        metadata |= {name: limit for name, limit in limits.items() if np.isfinite(limit)}
    if chain.derived is not None:
        graph.output("derived", graph.affine(scores, chain.derived), len(chain.derived.names))
        metadata["derived"] = chain.derived.names
    if chain.centres is not None:
        _add_cluster(graph, scores, chain.centres, len(chain.scores.names))
    if chain.prediction is not None:
        _add_prediction(graph, standard, chain.prediction, classifies=chain.classifies)
    return graph.serialised(len(chain.columns), metadata)


def _add_distances(graph: _Graph, standard: str, axes: Decomposition, limits: Distances) -> None:
    scores = graph("MatMul", standard, axes.components.T)
    t2 = graph.squares(graph("Mul", scores, reciprocal(np.sqrt(axes.variances))))
    spe = graph.squares(graph("Sub", standard, graph("MatMul", scores, axes.components)))
    beyond = graph("Greater", t2, limits.t2_limit), graph("Greater", spe, limits.spe_limit)
    graph.output("T2", t2)
    graph.output("SPE", spe)
    graph.output("outside", graph("Or", *beyond), kind=bool)


def _add_cluster(graph: _Graph, scores: str, centres: Floats, k: int) -> None:
    """The nearest centre has the largest product with the row, less half its own square."""
    weights = np.pad(centres.T, [(0, k - centres.shape[1]), (0, 0)])
    closeness = graph.affine(scores, Affine((), weights, -np.vecdot(centres, centres) / 2))
    graph.output("cluster", graph("ArgMax", closeness, axis=1, keepdims=0), kind=np.int64)


def _add_prediction(graph: _Graph, standard: str, part: Affine, *, classifies: bool) -> None:
    outputs = graph.affine(standard, part)
    if classifies:
        labels = np.array(part.names, object if isinstance(part.names[0], str) else None)
        best = graph("ArgMax", outputs, axis=1, keepdims=0)
        graph.output("prediction", graph("Gather", labels, best), kind=labels.dtype.type)
    elif len(part.names) == 1:
        graph.output("prediction", graph("Squeeze", outputs, np.array([1])))
    else:
        graph.output("prediction", outputs, len(part.names))


def _with_treatment(graph: _Graph, rows: str, treatment: Treatment, names: tuple[str, ...]) -> str:
    places = np.arange(len(names))[treatment.places(names)]
    if not treatment.columns:
        return _treated(graph, rows, treatment, len(places))
    treated = _treated(graph, graph("Gather", rows, places, axis=1), treatment, len(places))
    order = np.arange(len(names))
    order[places] = len(names) + np.arange(len(places))
    return graph("Gather", graph("Concat", rows, treated, axis=1), order, axis=1)


def _treated(graph: _Graph, rows: str, treatment: Treatment, width: int) -> str:
    def centred(values: str) -> str:
        return graph("Sub", values, graph("MatMul", values, np.full((width, 1), 1 / width)))

    match treatment.name, treatment.reference:
        case ("log" | "sqrt") as name, _:
            return graph(name.title(), rows)
        case "clr", _:
            return centred(graph("Log", rows))
        case "snv", _:
            squares = graph.squares(rows := centred(rows), column=True)
            return graph("Div", rows, graph("Sqrt", graph("Div", squares, width - 1.0)))
        case "msc", np.ndarray() as reference:
            shape = reference - reference.mean()
            gain = graph("MatMul", rows := centred(rows), shape[:, None] / (shape @ shape))
            return graph("Add", graph("Div", rows, gain), reference.mean())
    places, weights = savitzky_golay_taps(width, *treatment.window)
    terms = graph("Mul", graph("Gather", rows, places, axis=1), weights)
    return graph("ReduceSum", terms, np.array([2]), keepdims=0)
