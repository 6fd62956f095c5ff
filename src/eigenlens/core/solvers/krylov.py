"""Block Lanczos: the leading eigenpairs of a positive semi-definite operator, to a tolerance.

The start is a seeded random block, the basis is kept fully orthogonal, and a thick restart
(Wu and Simon, 2000) bounds its size. Vectors are rows throughout.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.eigen import eigenpairs
from eigenlens.core.threads import even_slices, in_threads, thread_count
from eigenlens.messages import tr

_RESOLVED = 1e-6  # one run is trusted down to this share of its largest eigenvalue
_MAX_STEPS = 5000
_STEP_OVERHEAD = 2e7  # what the calls of a step cost, in operations at BLAS's speed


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
        """Wrap a matrix that is at hand."""

        def times(vectors: Floats) -> Floats:
            return np.asarray(vectors.astype(matrix.dtype, copy=False) @ matrix, np.float64)

        return Operator(times, len(matrix), 3.0 * matrix.size)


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
        self.projected = np.empty((0, 0))
        self.next = self._fresh(rng.standard_normal((self.width, operator.size)))
        self.coupling = np.empty((0, 0))

    def converge(
        self, count: Callable[[Floats], int | None], accuracy: float, floor: float, budget: float
    ) -> tuple[Floats, Floats, bool]:
        """Return converged eigenpairs, and whether they are all that can be wanted."""
        spent = checked_at = 0.0
        distance, seen = np.inf, 0
        for _ in range(_MAX_STEPS):
            spent += self.width * (self.operator.cost + 6.0 * self.used * self.operator.size)
            spent += _STEP_OVERHEAD
            self._extend()
            # A look may cost more than the steps since the last, yet the basis must stay bounded.
            dear = spent - checked_at < 60.0 * self.used**3
            if len(self.next) and dear and self.used < 1.5 * seen:
                continue
            values, mix = eigenpairs(self.projected)
            spent += 30.0 * self.used**3
            wanted = count(values) or self.room
            k = min(wanted, int(np.sum(values > max(floor, _RESOLVED * values[0]))))
            leak = mix[:k, self.used - len(self.coupling) :] @ self.coupling
            before = distance
            distance = self._distance(values, leak, accuracy)
            if not len(self.next) or distance <= 0:
                vectors = mix[:k] @ self.store[: self.used]
                finished = k in (0, wanted) or floor >= _RESOLVED * values[0]
                if not finished:  # one free power step makes them clean enough to project away
                    vectors = np.linalg.qr((vectors + leak @ self.next / values[:k, None]).T)[0].T
                return values[:k], vectors, finished
            # Give up when, at the latest pace, finishing would cost more than the whole budget.
            if wanted == self.room:
                hopeless = spent > budget / 8
            else:
                too_slow = (
                    before < np.inf
                    and self.used >= 3 * wanted  # before that, the pace says little
                    and distance * (spent - checked_at) > (before - distance) * budget
                )
                hopeless = spent > budget or (spent > budget / 4 and too_slow)
            if hopeless:
                break
            checked_at = spent
            if self.used >= 4 * wanted + 16 * self.width:
                self._restart(values, mix, 2 * wanted + 2 * self.width)
            seen = self.used
        raise OverBudgetError(tr("block Lanczos did not converge"))

    def _distance(self, values: Floats, leak: Floats, accuracy: float) -> float:
        """The log of the worst residual over what is allowed it: converged at zero or below.

        An eigenvalue errs by at most its residual, and by at most residual² over its gap.
        """
        k = len(leak)
        beyond = k + self.width // 2
        if beyond >= self.used or self.used <= self.width:
            return np.inf
        gap = 1 - values[beyond] / values[:k]
        allowed = values[:k] * np.maximum(accuracy, 0.1 * np.sqrt(accuracy * gap))
        return float(np.log(np.linalg.norm(leak / allowed[:, None], axis=1).max(initial=1.0)))

    def _extend(self) -> None:
        start = self.used
        stop = self.used + len(self.next)
        if stop > len(self.store):
            grown = np.empty((min(self.room, 2 * stop), self.operator.size))
            grown[:start] = self.store[:start]
            self.store = grown
        self.store[start:stop] = self.next
        product = self.operator.times(self.next)
        near = self.store[self.coupled_from : stop]
        basis = self.store[:stop]
        local = _remove(near, product)
        _remove(self.locked, product)
        column = _remove(basis, product)
        rounding = np.abs(column).max()
        column[:, self.coupled_from :] += local
        self.projected = np.pad(self.projected, (0, stop - start))
        self.projected[start:] = column
        self.projected[:, start:] = column.T
        self.used, self.coupled_from = stop, start
        self.next = self._orthonormal(product, rounding)
        self.coupling = product @ self.next.T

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

    def _restart(self, values: Floats, mix: Floats, n_components: int) -> None:
        self.store[:n_components] = mix[:n_components] @ self.store[: self.used]
        self.projected = np.diag(values[:n_components])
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
    parts = even_slices(basis.shape[1], thread_count(basis.size / 2))
    coefficients: Floats = reduce(add, in_threads(lambda j: vectors[:, j] @ basis[:, j].T, parts))

    def subtract(columns: slice) -> None:
        vectors[:, columns] -= coefficients @ basis[:, columns]

    if len(basis):
        in_threads(subtract, parts)
    return coefficients
