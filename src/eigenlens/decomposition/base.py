"""What the classes share: scikit-learn's checks of input, and its plain, writable attributes."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from eigenlens.core.blocks import Floats, Rows, is_sparse
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.missing.conditional import reciprocal
from eigenlens.core.projection import Projection
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.table.frames import as_rows


def checked_rows(estimator: Any, X: Any, *, reset: bool, **checks: Any) -> Rows:
    """X as float rows. The numerics notice NaN and inf themselves, which spares a pass."""
    if reset:
        estimator._validate_params()
    else:
        check_is_fitted(estimator)
    usual = {"accept_sparse": True, "dtype": [np.float64, np.float32], "ensure_all_finite": False}
    return as_rows(validate_data(estimator, X, reset=reset, **usual | checks))


def too_many_components(n_components: int, rows: Rows) -> InputError:
    """The error for a count that the rows cannot give."""
    return InputError(
        tr(
            "n_components={n_components} is too many for data of shape {shape}",
            n_components=n_components,
            shape=rows.shape,
        )
    )


def principal_attributes(axes: Decomposition, dtype: Any) -> dict[str, Any]:
    """The fitted attributes that `PCA` and `IncrementalPCA` share."""
    arrays = {
        "components_": axes.components,
        "explained_variance_": axes.variances,
        "explained_variance_ratio_": axes.ratios,
        "singular_values_": np.sqrt(axes.variances * axes.dof),
        "mean_": axes.mean,
    }
    typed = {name: np.asarray(values, dtype) for name, values in arrays.items()}
    return typed | {"n_components_": axes.k, "noise_variance_": dtype.type(axes.noise_variance)}


def principal_scores(estimator: Any, rows: Rows) -> Floats:
    """Project by the attributes as they stand, since scripts flip and replace them."""
    components = np.asarray(estimator.components_, np.float64)
    dtype = np.result_type(rows.dtype, np.asarray(estimator.components_).dtype)
    if not len(components):
        return np.empty((rows.shape[0], 0), dtype)
    variances = np.zeros(len(components))
    if len(known := getattr(estimator, "explained_variance_", ())) >= len(components):
        variances += known[: len(components)]
    squares = components**2
    explained = variances @ squares  # a floor under each column's variance
    deviation = np.full(rows.shape[1], np.inf) if is_sparse(rows) else np.sqrt(explained)
    gain = reciprocal(np.sqrt(variances)) if estimator.whiten else 1.0
    delicate = bool((variances < 1e-4 * (squares @ explained)).any())
    mean = np.asarray(estimator.mean_, np.float64)
    project = Projection(mean, deviation, np.ascontiguousarray(components.T * gain), delicate)
    return project(rows).astype(dtype, copy=False)
