"""`KernelPCA`."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, Self

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.rank.rules import NComponents
from eigenlens.methods.base import Estimator, seed_of
from eigenlens.methods.kernel.fit import KernelFit, fit_kernel
from eigenlens.methods.kernel.kernels import Kernel
from eigenlens.methods.mixins import InverseMixin
from eigenlens.table.target import as_target


class KernelPCA(InverseMixin, Estimator[KernelFit]):
    """PCA of the rows' similarities, which can follow curved structure.

    `inverse_transform` gives pre-images. The model, and so its file, holds the training rows.

    Parameters
    ----------
    n_components : a count, a share of the variance in feature space, or None for all
    kernel : "rbf", "linear", "poly", "sigmoid", "cosine", "laplacian", "chi2", "additive_chi2",
        "precomputed", or a function of two rows (which cannot be saved)
    gamma : the kernel's inverse width. None reads it off the distances between rows. "cv" takes the
        one whose scores best predict held-out rows, or `y` if that is given.
    degree, coef0 : as in scikit-learn
    scale : standardise the columns first
    alpha : the ridge of the pre-images' regression; None takes that of least leave-one-out error
    fit_inverse_transform : learn that regression in `fit`, and not when it is first needed
    eigen_solver : "dense" reduces the whole matrix; "arpack" and "randomized" mean block Lanczos
    n_landmarks : approximate the kernel matrix through so many rows (Nyström). With None that
        happens, with a warning, only above 30,000 rows or when the matrix would not fit in memory.
    random_state : seeds the iterative solver and the landmarks

    Attributes
    ----------
    eigenvalues_ : (n_components,) those of the centred kernel matrix, as in scikit-learn
    eigenvectors_ : (n_samples, n_components) likewise, unless the matrix was approximated
    X_fit_ : the rows that new ones are compared with: the training rows, or the landmarks
    explained_variance_ratio_ : (n_components,) their shares of its trace
    gamma_ : the gamma used
    approximation_error_ : Nyström's relative error in that matrix, or None if it was exact
    notes_ : sentences on an approximation or on negative eigenvalues
    """

    def __init__(
        self,
        n_components: NComponents = 2,
        *,
        kernel: str | Callable[..., Any] = "rbf",
        gamma: float | Literal["cv"] | None = None,
        degree: int = 3,
        coef0: float = 1.0,
        scale: bool = False,
        alpha: float | None = None,
        fit_inverse_transform: bool = False,
        eigen_solver: str = "auto",
        n_landmarks: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.scale = scale
        self.alpha = alpha
        self.fit_inverse_transform = fit_inverse_transform
        self.eigen_solver = eigen_solver
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit X, (n_samples, n_features). `y` is used only to choose gamma by "cv".

        Returns
        -------
        self : the fitted estimator
        """
        method = partial(
            fit_kernel,
            n_components=self.n_components,
            kernel=Kernel(self.kernel, degree=self.degree, coef0=self.coef0),
            gamma=self.gamma,
            scale=self.scale,
            solver=self.eigen_solver,
            n_landmarks=self.n_landmarks,
            ridge=self.alpha,
            target=as_target(np.asarray(y)) if self.gamma == "cv" and y is not None else None,
            random_state=seed_of(self.random_state),
        )
        self._fit(X, method)
        if self.approximation_error_ is not None and self.n_landmarks is None:
            warnings.warn(self.notes_[0], stacklevel=2)
        if self.fit_inverse_transform:
            self.inverse_transform(np.zeros((1, self.n_components_)))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return X's scores. Those of the exact route need no second kernel matrix.

        Returns
        -------
        scores : (n_samples, n_components)
        """
        self.fit(X, y)
        if self.approximation_error_ is not None or self.fitted.imputer:
            return self.transform(X)
        return self.fitted.expansion.weights * self.eigenvalues_

    @property
    def eigenvectors_(self) -> Floats:
        if self.approximation_error_ is not None:
            raise AttributeError("eigenvectors_ exists only for the exact kernel matrix")
        return self.fitted.expansion.weights * np.sqrt(self.eigenvalues_)

    @property
    def X_fit_(self) -> Floats:
        return self.fitted.expansion.anchors * self.fitted.divisor + self.fitted.shift

    @property
    def eigenvalues_(self) -> Floats:
        return self.fitted.expansion.eigenvalues

    @property
    def explained_variance_ratio_(self) -> Floats:
        return self.fitted.ratios

    @property
    def gamma_(self) -> float:
        return self.fitted.kernel.gamma

    @property
    def approximation_error_(self) -> float | None:
        return self.fitted.approximation_error

    @property
    def notes_(self) -> tuple[str, ...]:
        return self.fitted.notes

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
