"""Block Lanczos: the leading eigenpairs of a positive semi-definite operator, to a tolerance.

The start is a seeded random block, the basis is kept fully orthogonal, and a thick restart
(Wu and Simon, 2000) bounds its size. Vectors are rows throughout.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.eigen import eigenpairs, eigenpairs_cost, wanted_eigenpairs
from eigenlens.core.thin import transposed_times
from eigenlens.core.threads import even_slices, in_threads, thread_count
from eigenlens.messages import tr

_RESOLVED = 1e-6  # one run is trusted down to this share of its largest eigenvalue
_SETTLED = 1e-3  # the residual, as a share of the floor, of a value that stays under it
_MAX_STEPS = 5000
_STEP_OVERHEAD = 5e6  # what the calls of a step cost, in operations at BLAS's speed


class OverBudgetError(RuntimeError):
    """The iteration would cost more than it was allowed."""


@dataclass(frozen=True, eq=False)
class Operator:
    """A symmetric matrix known by its products: `times` maps rows `v` to rows `v @ A`.

    `cost` is the work of one row's product, in floating-point operations at BLAS's speed.
    """

    times: Callable[[Floats], Floats]
    size: int
    cost: float

    @staticmethod
    def of(matrix: Floats) -> "Operator":
        """Wrap a float64 matrix that is at hand."""
        parts = even_slices(len(matrix), thread_count(matrix.size / 1.5))

        def times(vectors: Floats) -> Floats:
            columns = np.ascontiguousarray(vectors.T)
            pieces = in_threads(lambda part: transposed_times(matrix[part].T, columns), parts)
            return np.ascontiguousarray(np.concatenate(pieces).T)

        return Operator(times, len(matrix), 3.0 * matrix.size)


def likely_cost(size: float, cost: float, k: int, effective_rank: float) -> float:
    """What k eigenpairs of an operator usually take: products, orthogonalising and three looks."""
    n_vectors = _likely_vectors(k, effective_rank)
    each = cost + _STEP_OVERHEAD / 4 + 4 * n_vectors * size
    return n_vectors * each + 3 * eigenpairs_cost(n_vectors, k)


def _likely_vectors(k: int, effective_rank: float) -> float:
    """A flatter spectrum needs a larger basis."""
    return 3 * k + 15 + 8 * math.sqrt(effective_rank)


def leading_eigenpairs(
    operator: Operator,
    count: Callable[[Floats], int | None],
    *,
    accuracy: float = 1e-6,
    negligible: float = 5e-17,
    block: int = 16,
    random_state: int = 0,
    budget: float = np.inf,
) -> tuple[Floats, Floats]:
    """Return the leading eigenvalues, each to a relative `accuracy`, and their vectors.

    `count(values)` says how many are wanted given the leading values so far, or None while they
    are too few to tell. Eigenvalues under `negligible` times the largest are left out. Those far
    below the largest are found by further runs with the large ones projected away.
    """
    rng = np.random.default_rng(random_state)
    values = np.empty(0)
    vectors = np.empty((0, operator.size))
    while len(values) < operator.size:

        def still_wanted(new: Floats, known: Floats = values) -> int | None:
            wanted = count(np.concatenate([known, new]))
            return None if wanted is None else max(1, wanted - len(known))

        floor = negligible * values[0] if len(values) else 0.0
        run = _Lanczos(operator, vectors, block, rng)
        new_values, new_vectors, finished = run.converge(still_wanted, accuracy, floor, budget)
        if _fills_block(new_values, block):
            block = 2 * len(new_values)
            continue
        values = np.concatenate([values, new_values])
        vectors = np.vstack([vectors, new_vectors])
        if finished:
            break
    return values, vectors


def _fills_block(values: Floats, block: int) -> bool:
    """A block finds at most its width in copies of one eigenvalue: were more of them missed?"""
    first = values[: max(len(values) - block, 0)]
    last = values[block - 1 : -1]
    return bool((last > first * (1 - 1e-3)).any())


class _Progress:
    """What a run has cost and how fast it converges: when to look at it, and when to give up."""

    def __init__(self, budget: float, width: int, size: int) -> None:
        self.budget, self.width, self.size = budget, width, size
        self.spent = self.spent_at_look = self.pace = 0.0
        self.distance, self.used_at_look = np.inf, 0
        self.ripe = 3.0 * width  # the size of the basis that is next worth a dear look

    def should_look(self, step: float, used: int) -> bool:
        """Book a step. A look is the eigenproblem of the whole basis, and may cost more."""
        look = _STEP_OVERHEAD + eigenpairs_cost(used, used // 4)
        worth = used >= self.ripe or 8 * look < step
        self.spent += step + _STEP_OVERHEAD + look * worth
        return worth

    def is_hopeless(self, distance: float, used: int, wanted: int | None) -> bool:
        """Book a look. Would finishing, at the latest pace, cost more than the whole budget?"""
        gained = self.distance - distance if max(self.distance, distance) < np.inf else np.inf
        self.distance, self.pace = distance, gained / (used - self.used_at_look)
        if wanted is None:
            return self.spent > self.budget / 8
        too_slow = distance * (self.spent - self.spent_at_look) > gained * self.budget
        # However slow the start, even a flat spectrum converges by about this many vectors.
        too_slow &= self.spent * (_likely_vectors(wanted, self.size) / used - 1) > self.budget
        telling = used >= 3 * wanted and self.spent > self.budget / 4
        return self.spent > self.budget or (telling and too_slow)

    def plan(self, used: int, wanted: int | None) -> None:
        """The pace quickens, so look again after most of the vectors that it now foretells."""
        more = 0.7 * self.distance / self.pace if 0 < self.pace < np.inf else np.inf
        self.spent_at_look, self.used_at_look = self.spent, used
        self.ripe = max(used + min(more, used / 2), 2 * (wanted or 0) + self.width)


class _Lanczos:
    """One run: an orthonormal basis, the operator's matrix in it, and the next block."""

    def __init__(
        self, operator: Operator, locked: Floats, block: int, rng: np.random.Generator
    ) -> None:
        self.operator = operator
        self.locked = locked
        self.rng = rng
        self.room = operator.size - len(locked)
        self.width = min(block, self.room)
        self.store = np.empty((min(self.room, 24 * self.width), operator.size))
        self.used = 0
        self.coupled_from = 0  # the first basis vector that the next block's product can reach
        self.projected = np.empty((len(self.store),) * 2)
        self.next = self._fresh(rng.standard_normal((self.width, operator.size)))
        self.coupling = np.empty((0, 0))

    def converge(
        self, count: Callable[[Floats], int | None], accuracy: float, floor: float, budget: float
    ) -> tuple[Floats, Floats, bool]:
        """Return converged eigenpairs, and whether they are all that can be wanted."""
        progress = _Progress(budget, self.width, self.room)

        def n_sound(values: Floats) -> int:
            resolved = np.count_nonzero(values > max(floor, _RESOLVED * values[0]))
            return min(count(values) or self.room, int(resolved))

        for _ in range(_MAX_STEPS):
            step = self.width * (self.operator.cost + 6.0 * self.used * self.operator.size)
            self._extend()
            if not progress.should_look(step, self.used) and len(self.next):
                continue
            projected = self.projected[: self.used, : self.used]
            values, mix = wanted_eigenpairs(projected, lambda values: n_sound(values) or 1)
            wanted, k = count(values), n_sound(values)
            leak = mix[:, self.used - len(self.coupling) :] @ self.coupling
            distance = self._distance(values, leak, accuracy, floor)
            if not len(self.next) or distance <= 0:
                vectors = mix[:k] @ self.store[: self.used]
                if not (finished := k in (0, wanted, self.room)):
                    # One free power step makes them clean enough to project away.
                    vectors = np.linalg.qr((vectors + leak @ self.next / values[:k, None]).T)[0].T
                return values[:k], vectors, finished
            if progress.is_hopeless(distance, self.used, wanted):
                break
            if wanted and self.used >= 4 * wanted + 16 * self.width:
                self._restart(2 * wanted + 2 * self.width)
            progress.plan(self.used, wanted)
        raise OverBudgetError(tr("block Lanczos did not converge"))

    def _distance(self, values: Floats, leak: Floats, accuracy: float, floor: float) -> float:
        """The log of the worst residual over what is allowed it: converged at zero or below.

        An eigenvalue errs by at most its residual, and by at most residual² over its gap. A value
        under the floor must settle too, as it may still be on its way up.
        """
        k = len(leak)
        beyond = k + self.width // 2
        if beyond >= self.used or self.used <= self.width:
            return np.inf
        if values[0] > floor:
            gap = 1 - values[beyond] / values[:k]
            allowed = values[:k] * np.maximum(accuracy, 0.1 * np.sqrt(accuracy * gap))
        else:
            allowed = np.array([_SETTLED * floor or np.inf])
        return float(np.log(np.linalg.norm(leak / allowed[:, None], axis=1).max(initial=1.0)))

    def _extend(self) -> None:
        start = self.used
        stop = self.used + len(self.next)
        if stop > len(self.store):
            self._grow(min(self.room, 2 * stop))
        self.store[start:stop] = self.next
        product = self.operator.times(self.next)
        near = self.store[self.coupled_from : stop]
        basis = self.store[:stop]
        local = _remove(near, product)
        if len(self.locked):
            _remove(self.locked, product)
        column = _remove(basis, product)
        rounding = np.abs(column).max()
        column[:, self.coupled_from :] += local
        self.projected[start:stop, :stop] = column
        self.projected[:stop, start:stop] = column.T
        self.used, self.coupled_from = stop, start
        self.next = self._orthonormal(product, rounding)
        self.coupling = product @ self.next.T

    def _grow(self, n_vectors: int) -> None:
        store, self.store = self.store, np.empty((n_vectors, self.operator.size))
        self.store[: self.used] = store[: self.used]
        self.projected = np.pad(self.projected, (0, n_vectors - len(store)))

    def _orthonormal(self, product: Floats, rounding: float) -> Floats:
        """The next block. A well-conditioned one needs only its small Gram matrix."""
        left = self.room - self.used
        if left < self.width:
            return self._fresh(self.rng.standard_normal((left, self.operator.size)))
        unit = np.abs(product).max() or 1.0
        scaled = product / unit
        squares, mix = eigenpairs(scaled @ scaled.T)
        sound = squares[-1] > 1e-4 * squares[0] and np.sqrt(squares[-1]) * unit > rounding
        if sound and not len(self.locked):
            return np.asarray((mix / np.sqrt(squares)[:, None]) @ scaled)
        # A trace of noise stands in for the directions that the product has run out of.
        return self._fresh(scaled + 1e-15 * self.rng.random(scaled.shape))

    def _fresh(self, vectors: Floats) -> Floats:
        for _ in range(2):
            _remove(self.locked, vectors)
            _remove(self.store[: self.used], vectors)
            vectors = _orthonormalised(vectors)
        return vectors

    def _restart(self, n_components: int) -> None:
        values, mix = eigenpairs(self.projected[: self.used, : self.used])
        self.store[:n_components] = mix[:n_components] @ self.store[: self.used]
        self.projected[:n_components, :n_components] = np.diag(values[:n_components])
        self.used, self.coupled_from = n_components, 0


def _orthonormalised(vectors: Floats) -> Floats:
    """Orthonormal rows with the same span, to 1e-6 or better; a second call makes it exact."""
    if len(vectors):
        squares, mix = eigenpairs(vectors @ vectors.T)
        if squares[-1] > 1e-10 * squares[0]:
            return np.asarray((mix / np.sqrt(squares)[:, None]) @ vectors)
    return np.ascontiguousarray(np.linalg.qr(vectors.T)[0].T)


def _remove(basis: Floats, vectors: Floats) -> Floats:
    """Take the basis out of the vectors in place, and return their coefficients on it."""
    if (threads := thread_count(basis.size / 2)) == 1:
        coefficients: Floats = vectors @ basis.T
        vectors -= coefficients @ basis
        return coefficients
    parts = even_slices(basis.shape[1], threads)
    coefficients = reduce(add, in_threads(lambda j: vectors[:, j] @ basis[:, j].T, parts))
    in_threads(lambda j: np.subtract(v := vectors[:, j], coefficients @ basis[:, j], out=v), parts)
    return coefficients
