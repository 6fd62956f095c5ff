"""`PCA`."""

import threading
import warnings
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from eigenlens.core.decomposition import Decomposition
from eigenlens.core.moments import Moments, summarise
from eigenlens.core.pca import decompose, fit_request
from eigenlens.core.rank.rules import NComponents, check_max_components, checked_n_components
from eigenlens.core.solvers.problem import Request
from eigenlens.core.source import ArraySource, Source
from eigenlens.errors import InputError, MissingValuesError, naming
from eigenlens.io.distributed.engine import cluster_table
from eigenlens.messages import tr
from eigenlens.methods.base import Estimator, RowFunction, seed_of
from eigenlens.methods.mixins import AxesMixin, GaussianMixin, InverseMixin
from eigenlens.persist.model import Model
from eigenlens.persist.pickling import Attributes
from eigenlens.table.frames import checked_weights

_MERGING = threading.RLock()  # shared by all instances, which therefore stay picklable


class _NotYetError(InputError, NotFittedError):  # type: ignore[misc]
    """Also an `AttributeError`, so that looking for fitted attributes finds none."""


@dataclass(frozen=True, eq=False)
class _Unsolved:
    """The batches so far. The eigenproblem waits until something asks for its answer."""

    moments: Moments
    settings: dict[str, Any]  # the keywords of `decompose`

    @cached_property
    def solved(self) -> Decomposition:
        return decompose(self.moments, **self.settings)


class PCA(AxesMixin, GaussianMixin, InverseMixin, Estimator[Decomposition]):
    """Principal component analysis, with scikit-learn's methods and fitted attributes.

    Every kept eigenvalue is within a relative 1e-6 of a float64 SVD of the centred data (1e-4 for
    float32 input), or is zero. The same input gives the same output, signs included. Missing values
    (NaN) are fitted from the observed cells by regularised EM, and incomplete rows are scored from
    theirs.

    Parameters
    ----------
    n_components : a count, a share of the variance such as 0.95, a rule's name such as "mle", or
        None for all
    scale : divide each column by its standard deviation
    whiten : give every score unit variance
    svd_solver : "auto" picks the cheapest of "covariance_eigh", "gram" and "randomized" (block
        Lanczos; "arpack" means the same); "full" is a plain SVD. All keep the promise above.
    random_state : seeds the start of the iterative solver
    max_components : a cap on what a share or a rule may choose
    copy, tol, iterated_power, n_oversamples, power_iteration_normalizer : scikit-learn's, without
        effect: the input is never changed, and every solver runs until it keeps the promise

    Attributes
    ----------
    components_ : (n_components, n_features) unit axes; each one's largest entry is positive
    loadings_ : (n_components, n_features) each component times the root of its eigenvalue
    explained_variance_, explained_variance_ratio_, singular_values_ : (n_components,)
    mean_ : (n_features,)
    scale_ : (n_features,) what each column was divided by, or None if unscaled
    noise_variance_ : the mean of the discarded variances
    constant_columns_ : the names, or positions, of columns that never varied
    solver_ : the route that gave the result

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> PCA(0.95, scale=True).fit(load_iris().data).explained_variance_ratio_.round(4)
    array([0.7296, 0.2285])
    """

    _in_place = True

    def __init__(
        self,
        n_components: NComponents = None,
        *,
        scale: bool = False,
        whiten: bool = False,
        svd_solver: str = "auto",
        random_state: Any = 0,
        max_components: int | None = None,
        copy: bool = True,
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.random_state = random_state
        self.max_components = max_components
        self.copy = copy
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit X, (n_samples, n_features). A whole-number weight counts as a repeated row.

        X is an array, a sparse matrix, a data frame, or a Dask, Spark, PyTorch or CuPy table.

        Returns
        -------
        self : the fitted estimator
        """
        source, names = self._source(X, sample_weight)
        request = self._request()
        with naming(names):
            if request.n_components == "task" and isinstance(source, ArraySource):
                from eigenlens.diagnostics.choose_k.task import task_count

                k = task_count(
                    source.rows,
                    y,
                    scale=request.scale,
                    max_components=request.max_components,
                    random_state=request.random_state,
                )
                request = replace(request, n_components=k)
            fitted, summary = fit_request(source, request, self.svd_solver)
        for note in fitted.notes:
            warnings.warn(note, ConvergenceWarning, stacklevel=2)
        return self._store(fitted, source.n_columns, names, summary=summary)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit X, and project it on the components.

        Returns
        -------
        scores : (n_samples, n_components)
        """
        return self.fit(X, y, sample_weight)._map(self._projection(), X, self._output_names)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of complete rows. Any chunking gives the answer of one `fit` on them all.

        With no second pass to refine them, eigenvalues err by up to 1e-12 of the largest.

        Returns
        -------
        self : the estimator, with the batch added
        """
        request = self._request()
        started = self.__sklearn_is_fitted__()
        settings = {
            "n_components": request.n_components,
            "scale": request.scale,
            "max_components": request.max_components,
        }
        source, names = self._source(X, sample_weight, continuing=started)
        with naming(names):
            try:
                batch = summarise(source)
            except MissingValuesError as error:
                message = tr(
                    "partial_fit cannot take the missing values (NaN) in {columns}; fit can"
                )
                raise MissingValuesError(message, error.columns) from None
        with _MERGING:
            if not self.__sklearn_is_fitted__():
                return self._store(
                    _Unsolved(batch, settings), source.n_columns, names, summary=batch
                )
            if not started:  # another thread's batch came first, and its columns set the order
                return self.partial_fit(X, y, sample_weight)
            if self._model.summary is None:
                raise InputError(
                    tr(
                        "partial_fit cannot add to this model, which holds no exact summary of "
                        "its rows; call partial_fit from the first batch on, or fit all rows again"
                    )
                )
            merged = self._model.summary.merge(batch)
            self._model = replace(self._model, fitted=_Unsolved(merged, settings), summary=merged)
        return self

    @property
    def decomposition(self) -> Decomposition:
        """The principal axes."""
        return self.fitted

    @property
    def fitted(self) -> Decomposition:
        model = self._fitted_model()
        if isinstance(model.fitted, Decomposition):
            return model.fitted
        try:
            with naming(model.columns):
                solved: Decomposition = model.fitted.solved
        except InputError as error:
            raise _NotYetError(
                tr("the batches so far give no model: {error}", error=error)
            ) from None
        return solved

    @property
    def n_samples_seen_(self) -> int:
        summary = self._fitted_model().summary
        return self.n_samples_ if summary is None else summary.count

    def to_model(self) -> Model:
        """Describe the fitted state. The summary is large, so only `partial_fit`'s is kept.

        Returns
        -------
        model : what `eigenlens.save` stores
        """
        model = super().to_model()
        streamed = isinstance(self._model.fitted, _Unsolved) or bool(self._model.params)
        return model if streamed else replace(model, summary=None)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _pickled_attributes(self) -> Attributes:
        attributes = super()._pickled_attributes()
        if self.__sklearn_is_fitted__() and isinstance(self._model.fitted, _Unsolved):
            attributes["_model"] = replace(self._model, fitted=None)
            attributes["unsolved"] = self._model.fitted.settings
        return attributes

    def _restore_attributes(self, attributes: Attributes) -> None:
        if settings := attributes.pop("unsolved", None):
            model = attributes["_model"]
            attributes["_model"] = replace(model, fitted=_Unsolved(model.summary, settings))
        super()._restore_attributes(attributes)

    def _projection(self) -> RowFunction:
        return partial(self.fitted.scores, whiten=self.whiten)

    def _reconstruction(self) -> RowFunction:
        return partial(self.fitted.rebuild, whiten=self.whiten)

    def _gaussian(self) -> Decomposition:
        return self.fitted

    def _source(
        self, X: Any, sample_weight: Any, continuing: bool = False
    ) -> tuple[Source, tuple[str, ...] | None]:
        known = self._names if continuing else None
        if type(X) is not np.ndarray and (table := cluster_table(X, known, sample_weight)):
            if continuing:
                self._check_width(table.n_columns)
            return table, known or table.names
        rows, names = (self._rows(X), known) if continuing else self._training_rows(X)
        return ArraySource(rows, checked_weights(sample_weight, rows.shape[0])), names

    def _request(self) -> Request:
        for name in ("scale", "whiten"):
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise InputError(
                    tr("{name} must be True or False; got {value!r}", name=name, value=value)
                )
        check_max_components(cap := self.max_components)
        n_components = checked_n_components(self.n_components)
        seed = seed_of(self.random_state)
        return Request(n_components, bool(self.scale), cap and int(cap), seed, leading_only=True)
