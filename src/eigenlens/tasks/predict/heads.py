"""Fitted classifiers and regressors as plain arrays, which predict without scikit-learn.

Each gives a quantity for each row of scores, or one of its `classes`.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np

from eigenlens.core.blocks import Floats

_BLOCK_CELLS = 1 << 20
_CHECKED_ROWS = 500


@dataclass(frozen=True, eq=False)
class LinearHead:
    """`scores @ weights.T + intercept`, or the class for which that is largest."""

    weights: Floats
    intercept: Floats
    classes: np.ndarray | None = None

    def predict(self, scores: Floats) -> np.ndarray:
        outputs = scores @ self.weights.T + self.intercept
        return np.asarray(
            outputs[:, 0] if self.classes is None else self.classes[outputs.argmax(1)]
        )


@dataclass(frozen=True, eq=False)
class KernelHead:
    """A support vector machine with a Gaussian kernel.

    `weights` and `intercept` have a row for each pair of classes, whose first class gets the vote
    where the output is positive; or one row, for a quantity.
    """

    support: Floats
    gamma: float
    weights: Floats
    intercept: Floats
    classes: np.ndarray | None = None

    def predict(self, scores: Floats) -> np.ndarray:
        n_cells = len(scores) * max(self.weights.shape)
        return np.concatenate(
            [self._predict(block) for block in np.array_split(scores, 1 + n_cells // _BLOCK_CELLS)]
        )

    def _predict(self, scores: Floats) -> np.ndarray:
        squares = np.vecdot(scores, scores)[:, None] + np.vecdot(self.support, self.support)
        kernel = np.exp(-self.gamma * np.maximum(squares - 2 * scores @ self.support.T, 0.0))
        outputs = kernel @ self.weights.T + self.intercept
        if self.classes is None:
            return np.asarray(outputs[:, 0])
        first, second = (
            np.eye(len(self.classes))[i] for i in np.triu_indices(len(self.classes), 1)
        )
        return np.asarray(self.classes[((outputs > 0) @ first + (outputs <= 0) @ second).argmax(1)])


@dataclass(frozen=True, eq=False)
class ForeignHead:
    """An estimator that no arrays stand for. It predicts, and cannot be saved."""

    estimator: Any
    classes: np.ndarray | None

    def predict(self, scores: Floats) -> np.ndarray:
        return np.ravel(self.estimator.predict(scores))


Head: TypeAlias = LinearHead | KernelHead | ForeignHead


def head_of(estimator: Any, scores: Floats) -> Head:
    """A fitted scikit-learn estimator as arrays, if those give its predictions for these scores."""
    own = ForeignHead(estimator, getattr(estimator, "classes_", None))
    if getattr(estimator, "kernel", None) == "rbf" and hasattr(estimator, "support_vectors_"):
        head: Head = _kernel_head(estimator, own.classes)
    elif hasattr(estimator, "coef_") and (own.classes is None or not _in_pairs(estimator)):
        head = _linear_head(estimator, own.classes)
    else:
        return own
    ours, theirs = head.predict(scores[:_CHECKED_ROWS]), own.predict(scores[:_CHECKED_ROWS])
    if own.classes is None:
        return head if np.allclose(ours, theirs, atol=1e-6 * np.ptp(theirs)) else own
    return head if np.array_equal(ours, theirs) else own


def _in_pairs(estimator: Any) -> bool:
    return hasattr(estimator, "support_") and len(estimator.classes_) > 2


def _linear_head(estimator: Any, classes: np.ndarray | None) -> LinearHead:
    weights = np.atleast_2d(estimator.coef_)
    intercept = np.zeros(len(weights)) + getattr(estimator, "intercept_", 0.0)
    if classes is not None and len(weights) == 1:  # the first of two classes is the reference
        weights, intercept = np.vstack([np.zeros_like(weights), weights]), np.append(0.0, intercept)
    return LinearHead(weights, intercept, classes)


def _kernel_head(svm: Any, classes: np.ndarray | None) -> KernelHead:
    """libsvm keeps a pair's coefficients in two rows, beside each class's own support vectors."""
    weights, intercept = svm.dual_coef_, svm.intercept_
    if classes is not None and len(classes) == 2:  # scikit-learn turns the sign of a lone pair
        weights, intercept = -weights, -intercept
    elif classes is not None:
        owner = np.repeat(np.arange(len(classes)), svm.n_support_)
        pairs = combinations(range(len(classes)), 2)
        weights = np.array(
            [(owner == i) * weights[j - 1] + (owner == j) * weights[i] for i, j in pairs]
        )
    return KernelHead(svm.support_vectors_, float(svm._gamma), weights, intercept, classes)
