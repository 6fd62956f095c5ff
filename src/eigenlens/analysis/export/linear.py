"""A saved chain as a few matrices, or the reason why it cannot be put so."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.sparse import eye_array

from eigenlens.core.blocks import Floats, dense
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.projection import by_blocks
from eigenlens.errors import InputError
from eigenlens.messages import marked, setting, tr
from eigenlens.methods.pca.steps import Distances
from eigenlens.methods.pls.steps import Responses
from eigenlens.methods.scoring import output_names
from eigenlens.persist.model import Model
from eigenlens.preprocess.treatments import Treatments
from eigenlens.tasks.cluster.grouping import Grouping
from eigenlens.tasks.predict.heads import LinearHead
from eigenlens.tasks.predict.prediction import Prediction

_NOT_LINEAR = {
    "KernelPCA": marked("kernel PCA compares each row with the training rows"),
    "MixedPCA": marked("the mixed method takes categories as text"),
    "PrincipalComponentPursuit": marked("pursuit scores each row by iteration"),
}
_PROBE = 2.0**60  # so large a step that the offset costs a weight no digit


@dataclass(frozen=True, eq=False)
class Affine:
    """`inputs @ weights + offset`, whose columns have these `names`."""

    names: tuple[Any, ...]
    weights: Floats
    offset: Floats


@dataclass(frozen=True, eq=False)
class LinearChain:
    """With z = (treated rows - mean) / scale, `scores` and `prediction` are functions of z.

    `derived` is one of the scores, and so are the clusters: a row has the number of its nearest of
    the `centres`. The prediction's names are its classes if it `classifies`. `axes` and `limits`
    give T² and SPE. `incomplete` says that the chain gives further columns that are not here.
    """

    columns: tuple[str, ...]
    treatments: Treatments
    mean: Floats
    scale: Floats
    scores: Affine
    axes: Decomposition | None = None
    limits: Distances = field(default_factory=lambda: Distances(np.inf, np.inf))
    derived: Affine | None = None
    centres: Floats | None = None
    prediction: Affine | None = None
    classifies: bool = False
    incomplete: bool = False


def linear_chain(model: Model) -> LinearChain:
    """Fold a model's steps into matrices."""
    if model.kind in _NOT_LINEAR:
        raise _refusal(tr(_NOT_LINEAR[model.kind]))
    chain = _scoring(model)
    for step in model.steps:
        match step:
            case Distances():
                chain = replace(chain, limits=step)
            case Grouping():
                chain = replace(chain, centres=_centres(step))
            case Prediction():
                chain = _with_prediction(chain, step)
            case Responses():
                chain = _with_responses(chain, step, model)
            case _ if hasattr(step, "linear"):
                chain = _with_derived(chain, step.linear(model.fitted))
            case _:
                chain = replace(chain, incomplete=True)
    return chain


def _scoring(model: Model) -> LinearChain:
    fitted, names, p = model.fitted, tuple(output_names(model)), model.n_columns
    start = model.inputs.measurements, model.preprocessing
    if isinstance(fitted, Decomposition):
        gain = np.sqrt(fitted.variances) if model.params.get("whiten") else np.ones(fitted.k)
        weights = fitted.components.T / np.where(gain > 0, gain, np.inf)
        scores = Affine(names, weights, np.zeros(fitted.k))
        return LinearChain(
            *start, fitted.mean, fitted.divisor, scores, fitted, Distances.of(fitted)
        )
    offset = fitted.scores(np.zeros((1, p)))[0]
    steps = by_blocks(
        lambda block: fitted.scores(dense(block)), _PROBE * eye_array(p, format="csr")
    )
    scores = Affine(names, (steps - offset) / _PROBE, offset)
    return LinearChain(*start, np.zeros(p), np.ones(p), scores)


def _centres(grouping: Grouping) -> Floats:
    if np.isfinite(grouping.radius):
        raise _refusal(tr("DBSCAN compares each row with the training rows; k-means does not"))
    return np.asarray(grouping.anchors[np.argsort(grouping.groups)])


def _with_derived(chain: LinearChain, columns: dict[str, Floats]) -> LinearChain:
    if chain.derived is not None:
        columns = dict(zip(chain.derived.names, chain.derived.weights.T, strict=True)) | columns
    weights = np.column_stack(list(columns.values()))
    return replace(chain, derived=Affine(tuple(columns), weights, np.zeros(len(columns))))


def _with_prediction(chain: LinearChain, step: Prediction) -> LinearChain:
    if step.lags.reach:
        raise _refusal(tr("with {lags} a prediction needs the rows before", lags=setting("lags")))
    if not isinstance(head := step.head, LinearHead):
        raise _refusal(tr("an SVM compares each row with the training rows; linear and pls do not"))
    slopes = (head.weights @ step.reducer.components / step.reducer.divisor).T
    if step.on_scores:
        weights, centre = chain.scores.weights @ slopes, chain.scores.offset
    else:
        weights, centre = chain.scale[:, None] * slopes, chain.mean
    offset = (centre - step.reducer.mean) @ slopes + head.intercept
    return _predicting(chain, Affine((step.lags.target,), weights, offset), head.classes)


def _with_responses(chain: LinearChain, step: Responses, model: Model) -> LinearChain:
    weights = chain.scores.weights @ model.fitted.target_loadings
    offset = model.fitted.predict(chain.scores.offset)
    return _predicting(chain, Affine(step.names or ("y",), weights, offset), step.classes)


def _predicting(chain: LinearChain, outputs: Affine, classes: np.ndarray | None) -> LinearChain:
    outputs = outputs if classes is None else replace(outputs, names=tuple(classes.tolist()))
    return replace(chain, prediction=outputs, classifies=classes is not None)


def _refusal(reason: str) -> InputError:
    return InputError(
        tr(
            "this model cannot be exported, as it is not linear in one row: {reason}. Fit it "
            "without that, or use `eigenlens transform` or the service",
            reason=reason,
        )
    )
