"""How many components to keep: a count, a share of the variance, or a rule on the spectrum."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from math import lgamma
from numbers import Integral, Real
from typing import TypeAlias

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.threads import single_threaded_blas
from eigenlens.errors import InputError
from eigenlens.messages import setting, tr

USUAL_SHARE = 0.9
"""Of the variance, which `fit` keeps unless it is told otherwise."""
NComponents: TypeAlias = int | float | str | None
"""A count, a share in (0, 1], the name of a rule, or None for every component."""
SCREE_LENGTH = 40
"""How many eigenvalues `leading_elbow` is shown."""
_CLIFF, _MIN_FLOOR = 4, 4  # a fall by this factor, to at least this many eigenvalues
_THREADED_SIDE = 500  # on smaller matrices BLAS's threads cost more than they save


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Every eigenvalue of a covariance matrix, largest first, with those lost in rounding at zero.

    `n_columns` counts the columns that vary, and `values` has min(n_rows - 1, n_columns) entries.
    `column_variances` are theirs, in the model's units.
    """

    values: Floats
    n_rows: float
    n_columns: int
    column_variances: Floats

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.values))


def reach_share(values: Floats, total: float, share: float) -> int | None:
    """The fewest leading eigenvalues that hold `share` of the total; None if these fall short."""
    reached = np.cumsum(values) >= share * total * (1 - 1e-12)
    return int(reached.argmax()) + 1 if reached.any() else None


def minka_evidence(spectrum: Spectrum) -> Floats:
    """The log evidence for k = 1 to p - 1 of a full-rank spectrum (Minka, 2000, equation 30)."""
    values = spectrum.values / spectrum.values[0]
    n = spectrum.n_rows
    p = spectrum.n_columns
    k = np.arange(1, p)
    noise = np.cumsum(values[::-1])[-2::-1] / (p - k)
    free = p * k - k * (k + 1) / 2
    halves = (p - k + 1) / 2
    prior = np.cumsum([lgamma(half) for half in halves] - halves * np.log(np.pi) - np.log(2))
    logs = np.cumsum(np.log(values))[:-1]
    likelihood = -n / 2 * (logs + (p - k) * np.log(noise))

    def log_gaps(gaps: Floats) -> float:
        # A tie would make the evidence infinite.
        return float(np.log(np.maximum(gaps, 1e-12)).sum())

    # The Hessian's determinant is a product over pairs i < j with i kept; a row of it at a time.
    inverse = 1 / values
    to_later = np.cumsum([log_gaps(1 - values[j:] / values[j - 1]) for j in k])
    to_later += np.cumsum((p - k) * np.log(values[:-1]))
    among_kept = np.cumsum([log_gaps(inverse[j - 1] - inverse[: j - 1]) for j in k])
    to_noise = (p - k) * np.array([log_gaps(1 / noise[j - 1] - inverse[:j]) for j in k])
    hessian = to_later + among_kept + to_noise + free * np.log(n)
    laplace = (free + k) / 2 * np.log(2 * np.pi) - hessian / 2 - k / 2 * np.log(n)
    return np.asarray(prior + likelihood + laplace)


def minka(spectrum: Spectrum) -> int:
    """The k of greatest evidence. Without noise beyond the rank, the evidence peaks at the rank."""
    if spectrum.n_rows <= spectrum.n_columns:
        raise InputError(
            tr(
                "the rule 'mle' needs more rows than columns, and got {n_rows:,.0f} rows of "
                "{n_columns:,}; use a count, a share or another rule",
                n_rows=spectrum.n_rows,
                n_columns=spectrum.n_columns,
            )
        )
    if spectrum.rank < spectrum.n_columns or spectrum.rank == 1:
        return spectrum.rank
    return int(minka_evidence(spectrum).argmax()) + 1


def elbow(spectrum: Spectrum) -> int:
    """The components before the scree's bend: the point furthest below its chord."""
    values = spectrum.values
    return max(1, int((np.linspace(values[0], values[-1], len(values)) - values).argmax()))


def leading_elbow(values: Floats) -> int:
    """The same for some leading eigenvalues of a method that has no model of noise: at least 2."""
    bend = (np.linspace(values[0], values[-1], len(values)) - values).argmax()
    return min(len(values), max(2, int(bend)))


def kaiser(spectrum: Spectrum) -> int:
    """The eigenvalues above the average column's variance, which is 1 for scaled columns."""
    return int(np.sum(spectrum.values > spectrum.column_variances.mean() * (1 + 1e-12)))


def noise_eigenvalues(spectrum: Spectrum, deviations: float = 1.645) -> Floats:
    """A limit for each eigenvalue, were these columns independent and Gaussian: so many
    `deviations` above its mean, and by default its 95th percentile.

    Bartlett's decomposition draws their scatter matrix directly, at a cost that does not grow
    with the number of rows.
    """
    p = spectrum.n_columns
    dof = max(1, round(spectrum.n_rows) - 1)
    side, rng = min(p, dof), np.random.default_rng(0)
    # The eigenvalues of a large matrix hardly vary from draw to draw.
    draws = np.empty((int(np.clip(1e8 / (side * (side + 100) * p), 5, 200)), side))
    with single_threaded_blas() if side < _THREADED_SIDE else nullcontext():
        for draw in draws:
            root = rng.standard_normal((p, side))
            root[:side] = np.tril(root[:side])
            np.fill_diagonal(root, np.sqrt(rng.chisquare(dof - np.arange(side))))
            root *= np.sqrt(spectrum.column_variances / np.einsum("ij,ij->i", root, root))[:, None]
            draw[:] = np.linalg.eigvalsh(root.T @ root)[::-1]
    unit = draws[0, 0]
    limits = draws.mean(axis=0) + deviations * unit * (draws / unit).std(axis=0, ddof=1)
    return np.asarray(limits[: len(spectrum.values)])


def count_above(values: Floats, limits: Floats) -> int:
    """How many leading eigenvalues stand above these limits for noise.

    Strong components inflate the limits and so mask weaker ones. A later eigenvalue therefore
    counts too if a cliff parts it from a floor of noise, and it passes the first limit scaled
    down to the variance that is left.
    """
    count = int(np.cumprod(values > limits * (1 + 1e-12)).sum())
    upper = np.arange(min(len(values) // 2, len(values) - _MIN_FLOOR))
    left = np.cumsum(values[::-1])[::-1][upper] / (len(values) - upper)
    cliff = values[upper] > _CLIFF * values[upper + 1]
    masked = np.flatnonzero(cliff & (values[upper] > limits[0] * left / values.mean()))
    return max(count, int(masked.max(initial=-1)) + 1)


def parallel(spectrum: Spectrum) -> int:
    """The leading eigenvalues that exceed those of independent columns (Horn, 1965)."""
    return count_above(spectrum.values, noise_eigenvalues(spectrum))


def gavish_donoho(spectrum: Spectrum) -> int:
    """The eigenvalues above the optimal hard threshold (Gavish and Donoho, 2014).

    The noise level is read off the median eigenvalue, so at most half can be kept.
    """
    shorter, longer = sorted((spectrum.n_rows - 1, spectrum.n_columns))
    aspect = shorter / longer
    optimal = 2 * (aspect + 1) + 8 * aspect / (aspect + 1 + np.sqrt(aspect**2 + 14 * aspect + 1))
    noise = np.median(spectrum.values) / _marchenko_pastur_median(aspect)
    return int(np.sum(spectrum.values > optimal * noise))


def _marchenko_pastur_median(aspect: float) -> float:
    # As a function of this angle the density is smooth at both edges, so midpoints integrate it.
    edges = np.linspace(0, np.pi, 1001)
    angles = (edges[1:] + edges[:-1]) / 2
    mass = np.cumsum(np.sin(angles) ** 2 / (1 + aspect - 2 * np.sqrt(aspect) * np.cos(angles)))
    middle = np.interp(mass[-1] / 2, mass, edges[1:])
    return float(1 + aspect - 2 * np.sqrt(aspect) * np.cos(middle))


SPECTRUM_RULES: dict[str, Callable[[Spectrum], int]] = {
    "mle": minka,
    "elbow": elbow,
    "kaiser": kaiser,
    "parallel": parallel,
    "gavish-donoho": gavish_donoho,
}
"""A rule answers 0 where it sees only noise; a fit then keeps one component."""
MODEL_RULES = ("auto", "gcv")
"""The rules that read the components too, and cut a model of them all."""
DATA_RULES = ("cv", "loo", "task")
"""The rules that need the rows themselves, and become a count before a solver is asked."""


def checked_n_components(n_components: object) -> NComponents:
    """Return `n_components` as a plain Python value, or say what is allowed."""
    names = (*MODEL_RULES, *SPECTRUM_RULES, *DATA_RULES)
    if n_components is None or (isinstance(n_components, str) and n_components in names):
        return n_components
    if isinstance(n_components, Integral):
        if not isinstance(n_components, bool) and int(n_components) >= 1:
            return int(n_components)
    elif isinstance(n_components, Real) and 0 < float(n_components) <= 1:
        return float(n_components)
    raise InputError(
        tr(
            "{keyword} must be a count of at least 1, a share above 0 and up to 1, or one of "
            "{rules}; got {value!r}",
            keyword=setting("n_components"),
            rules=", ".join(map(repr, names)),
            value=n_components,
        )
    )


def check_max_components(max_components: object) -> None:
    """Refuse a cap on k that is no count."""
    counts = isinstance(max_components, Integral) and int(max_components) >= 1
    if max_components is not None and not counts:
        raise InputError(
            tr(
                "{keyword} must be a count of at least 1; got {value!r}",
                keyword=setting("max_components"),
                value=max_components,
            )
        )
