"""Logistic regression for the search, which fits hundreds of them."""

from typing import Self

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dtrtri
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from eigenlens.core.blocks import Floats, Rows, is_sparse

_USUAL_CURVATURE = 0.05  # of a row's loss near the optimum; at the start it is up to 1/4
_TOLERANCE = 1e-5


class WhitenedLogistic(LogisticRegression):  # type: ignore[misc]
    """The same model, solved in a few steps in coordinates where its loss is nearly round."""

    def fit(self, X: Rows, y: np.ndarray) -> Self:
        if is_sparse(X) or X.shape[1] > X.shape[0]:
            super().fit(X, y)
            return self
        self.classes_, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
        weights = len(y) / (len(sizes) * sizes[codes]) if self.class_weight else np.ones(len(y))
        rows = np.column_stack([X, np.ones(len(y))])
        # Two classes share one vector in scikit-learn, which here is the difference of two.
        penalty = np.append(np.full(X.shape[1], (2 if len(sizes) == 2 else 1) / self.C), 0.0)
        solution = _solve(rows, codes, weights, penalty)
        solution = np.diff(solution, axis=0) if len(sizes) == 2 else solution
        self.coef_, self.intercept_ = solution[:, :-1], solution[:, -1]
        return self


def _solve(rows: Floats, codes: np.ndarray, weights: Floats, penalty: Floats) -> Floats:
    """Classes by columns."""
    root = cholesky(_USUAL_CURVATURE * (rows.T @ rows) + np.diag(penalty), check_finite=False)
    back = dtrtri(root)[0]
    # Whitened, the columns lose nothing that matters in float32, which halves each step's time.
    columns = dtrmm(1.0, back, rows.T, trans_a=True).astype(np.float32)
    prior = (np.sqrt(penalty)[:, None] * back).astype(np.float32)
    wanted = (codes == np.arange(codes.max() + 1)[:, None]) * weights

    def loss(flat: Floats) -> tuple[float, Floats]:
        point = flat.reshape(len(wanted), -1).astype(np.float32)
        logits = point @ columns
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        total, sizes = odds.sum(axis=0), point @ prior.T
        value = weights @ np.log(total) - np.vdot(wanted, logits) + np.vdot(sizes, sizes) / 2
        errors = (odds * (weights / total) - wanted).astype(np.float32)
        return value, (errors @ columns.T + sizes @ prior).ravel().astype(np.float64)

    start = np.zeros(len(wanted) * len(root))
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": _TOLERANCE})
    return np.asarray(found.x.reshape(len(wanted), -1) @ back.T)
