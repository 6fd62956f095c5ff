"""Kernel PCA (Schölkopf, Smola and Müller, 1998): principal components of rows' similarities."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.memory import fits_in_memory, require_memory
from eigenlens.core.moments import Moments
from eigenlens.core.rank.folds import sample_rows
from eigenlens.core.rank.rules import (
    SCREE_LENGTH,
    NComponents,
    checked_n_components,
    leading_elbow,
    reach_share,
)
from eigenlens.core.solvers.finish import signs
from eigenlens.errors import InputError, check_choice
from eigenlens.messages import setting, tr, trn
from eigenlens.methods.kernel.kernels import Kernel
from eigenlens.methods.kernel.preimage import Preimage
from eigenlens.methods.kernel.solvers import (
    Count,
    Expansion,
    negative_share,
    solve_nystrom,
    solve_tiled,
    solve_whole,
    whole_is_faster,
)
from eigenlens.methods.kernel.tuning import tuned_gamma
from eigenlens.methods.preparation import blank, filled, fit_imputer, in_range, is_complete
from eigenlens.table.target import Target

MAX_EXACT_ROWS = 30_000
"""Half of this kernel matrix takes 3.6 GB. Beyond it, or beyond the free memory, comes Nyström."""
_LANDMARKS = 1500
_SOLVERS = ("auto", "dense", "arpack", "randomized")
_PREIMAGE_ROWS = 1000


@dataclass(frozen=True, eq=False)
class KernelFit:
    """Scores are an `expansion` in the kernel, of `(rows - shift) / divisor`.

    `approximation_error` is Nyström's, or None for the exact matrix. `imputer` filled the
    training rows' missing values, if they had any. `ridge` is that of the pre-images, or None to
    choose it. `spectrum` holds the leading shares of the variance, where k was chosen from them.
    """

    kernel: Kernel
    imputer: Decomposition | None
    shift: Floats
    divisor: Floats
    expansion: Expansion
    approximation_error: float | None = None
    notes: tuple[str, ...] = ()
    ridge: float | None = None
    spectrum: Floats | None = None

    @property
    def k(self) -> int:
        return len(self.expansion.eigenvalues)

    @property
    def ratios(self) -> Floats:
        """Each component's share of the variance in the kernel's feature space."""
        return self.expansion.eigenvalues / self.expansion.total

    def scores(self, rows: Rows) -> Floats:
        scores = self.expansion.scores(self.kernel, self.standardise(rows))
        return np.where(blank(rows)[:, None], np.nan, scores)

    def rebuild(self, scores: Floats) -> Floats:
        """Pre-images: the rows that these scores most likely came from."""
        return np.asarray(self._preimage(scores) * self.divisor + self.shift)

    def standardise(self, rows: Rows) -> Floats:
        """The rows as the kernel sees them."""
        standard: Floats = (rows if is_complete(rows) else filled(rows, self._imputer)) - self.shift
        standard /= self.divisor
        return standard

    @cached_property
    def _imputer(self) -> Decomposition:
        if self.kernel.name == "precomputed":
            raise InputError(
                tr("a precomputed kernel cannot have missing values (NaN) or infinite values (inf)")
            )
        return self.imputer or fit_imputer(self.expansion.anchors * self.divisor + self.shift)

    @cached_property
    def _preimage(self) -> Preimage:
        """The way back from scores, which is learned when it is first needed."""
        if self.kernel.name == "precomputed":
            raise InputError(tr("a precomputed kernel has no rows to carry its scores back to"))
        anchors = self.expansion.anchors
        sample = anchors[sample_rows(len(anchors), _PREIMAGE_ROWS)]
        return Preimage.learn(self.expansion.scores(self.kernel, sample), sample, self.ridge)


def fit_kernel(
    rows: Rows,
    n_components: NComponents = 2,
    *,
    kernel: Kernel,
    gamma: float | str | None = None,
    scale: bool = False,
    solver: str = "auto",
    n_landmarks: int | None = None,
    ridge: float | None = None,
    max_components: int | None = None,
    target: Target | None = None,
    random_state: int = 0,
) -> KernelFit:
    """Fit with this `gamma` in the kernel: None for the default, or "cv" for `tuned_gamma`."""
    automatic = isinstance(n_components, str) and n_components == "auto"
    incomplete = not is_complete(rows)
    if (empty := blank(rows)).any():
        rows = rows[~empty]
        target = target and target.take(~empty)
    n_components = _checked_count(
        min(SCREE_LENGTH, len(rows)) if automatic else n_components, len(rows)
    )
    n_rows = len(rows)
    if kernel.name == "precomputed" and (scale or rows.shape != (n_rows, n_rows)):
        raise InputError(
            tr("a precomputed kernel is square and unscaled; got shape {shape}", shape=rows.shape)
        )
    check_choice("eigen_solver", solver, _SOLVERS)
    ridge = None if ridge is None else max(in_range("alpha", ridge, 0), 1e-10)
    imputer = fit_imputer(rows, random_state) if incomplete else None
    standard, shift, divisor = _standardised(
        filled(rows, imputer) if imputer else rows, kernel, scale
    )
    anchors = np.arange(n_rows)[:, None] * 1.0 if kernel.name == "precomputed" else standard
    count = _counter(n_components, max_components)
    if kernel.has_width:
        kernel = replace(kernel, gamma=_gamma(gamma, kernel, standard, count, target))
    wanted = min(
        n_components if isinstance(n_components, int) else n_rows, max_components or n_rows
    )
    few = whole_is_faster(n_rows, wanted)
    whole = few if solver == "auto" else solver == "dense" or 2 * wanted > n_rows
    with np.errstate(over="ignore", invalid="ignore"):
        expansion, error = _solve(
            kernel, standard, anchors, count, whole, n_landmarks, random_state
        )
    if not expansion.eigenvalues.any():
        raise InputError(
            tr(
                "this kernel finds all rows alike; change {gamma}, or scale the columns",
                gamma=setting("gamma"),
            )
        )
    spectrum = expansion.eigenvalues / expansion.total if automatic else None
    if automatic:
        wanted = leading_elbow(expansion.eigenvalues[expansion.eigenvalues > 0])
        wanted = min(wanted, max_components or wanted)
        weights, eigenvalues = expansion.weights[:, :wanted], expansion.eigenvalues[:wanted]
        expansion = replace(expansion, weights=weights, eigenvalues=eigenvalues)
    expansion = _finished(expansion, wanted if isinstance(n_components, int) else 0)
    negative = 0.0 if kernel.definite else negative_share(kernel, standard, anchors)
    notes = _notes(expansion, error, negative, n_rows)
    return KernelFit(kernel, imputer, shift, divisor, expansion, error, notes, ridge, spectrum)


def _standardised(rows: Rows, kernel: Kernel, scale: bool) -> tuple[Floats, Floats, Floats]:
    """Complete rows as the kernel is to see them, with the shift and divisor that made them so."""
    shift = np.zeros(rows.shape[1])
    divisor = np.ones(rows.shape[1])
    if kernel.ignores_shift or (scale and not kernel.needs_counts):
        shift = rows.mean(axis=0, dtype=np.float64)
    standard = rows - shift
    if scale:
        moments = Moments.of(rows, diagonal=True)
        divisor = np.where(moments.constant, 1.0, np.sqrt(moments.variance))
        standard /= divisor
    return standard, shift, divisor


def _gamma(
    gamma: object, kernel: Kernel, rows: Floats, count: Count, target: Target | None
) -> float:
    if gamma is None:
        return kernel.default_gamma(rows)
    if gamma == "cv":
        return tuned_gamma(kernel, rows, count, target)
    return in_range(tr("gamma, unless it is 'cv',"), gamma, 0)


def _checked_count(n_components: NComponents, n_rows: int) -> int | float | None:
    n_components = checked_n_components(n_components)
    if n_rows < 2:
        raise InputError(
            trn(
                "kernel PCA needs at least 2 rows, and got {n} sample",
                "kernel PCA needs at least 2 rows, and got {n} samples",
                n_rows,
            )
        )
    if isinstance(n_components, str) or (isinstance(n_components, int) and n_components > n_rows):
        raise InputError(
            tr(
                "kernel PCA keeps a share, or a count up to n_samples = {n_rows:,}; got "
                "{n_components!r}",
                n_rows=n_rows,
                n_components=n_components,
            )
        )
    return n_components


def _counter(n_components: int | float | None, max_components: int | None) -> Count:
    def count(values: Floats, total: float) -> int | None:
        wanted = (
            reach_share(values, total, n_components)
            if isinstance(n_components, float)
            else n_components
        )
        if wanted is None and not values[-1]:
            wanted = max(1, int(np.count_nonzero(values)))
        return min(filter(None, [wanted, max_components]), default=None)

    return count


def _solve(
    kernel: Kernel,
    rows: Floats,
    anchors: Floats,
    count: Count,
    whole: bool,
    n_landmarks: int | None,
    random_state: int,
) -> tuple[Expansion, float | None]:
    n_rows = len(rows)
    too_large = n_rows > MAX_EXACT_ROWS or not fits_in_memory((40 if whole else 5) * n_rows**2)
    if n_landmarks is not None:
        n_landmarks = int(in_range("n_landmarks", n_landmarks, 2))
    elif too_large:
        n_landmarks = min(_LANDMARKS, n_rows - 1)
    if n_landmarks is not None and n_landmarks < n_rows:
        require_memory(
            64 * n_landmarks**2, tr("the Nyström approximation"), tr("use fewer landmarks")
        )
        return solve_nystrom(kernel, rows, anchors, count, n_landmarks, random_state)
    if too_large:
        raise InputError(
            tr(
                "n_landmarks={n_landmarks:,} is the whole matrix, which is too large",
                n_landmarks=n_landmarks,
            )
        )
    if whole:
        return solve_whole(kernel, rows, anchors, count), None
    return solve_tiled(kernel, rows, anchors, count, random_state), None


def _finished(expansion: Expansion, min_count: int) -> Expansion:
    """Fix the signs, and make up the count with null components, which score zero."""
    missing = max(min_count - len(expansion.eigenvalues), 0)
    weights = np.pad(expansion.weights * signs(expansion.weights.T), ((0, 0), (0, missing)))
    eigenvalues = np.pad(expansion.eigenvalues, (0, missing))
    return replace(expansion, weights=weights, eigenvalues=eigenvalues)


def _notes(
    expansion: Expansion, error: float | None, negative: float, n_rows: int
) -> tuple[str, ...]:
    notes = []
    if error is not None:
        notes.append(
            tr(
                "The kernel matrix of {n_rows:,} rows was approximated through {n_landmarks:,} "
                "landmarks (Nyström); on a sample of rows its relative error is {error:.2g}.",
                n_rows=n_rows,
                n_landmarks=len(expansion.anchors),
                error=error,
            )
        )
    if negative:
        notes.append(
            tr(
                "This kernel has negative eigenvalues here, of up to {negative:.2g} times the "
                "largest in size. It is then no inner product and they are no variances, so they "
                "were left out; the RBF kernel has none.",
                negative=negative,
            )
        )
    return tuple(notes)
