"""The one rule that picks a solver: estimated cost, in operations at BLAS's speed."""

from dataclasses import dataclass, replace

import numpy as np

from eigenlens.core.blocks import is_sparse
from eigenlens.core.centred import Centred
from eigenlens.core.eigen import eigenpairs_cost
from eigenlens.core.memory import fits_in_memory, require_memory
from eigenlens.core.moments import DENSE_SHARE, summarise
from eigenlens.core.solvers import covariance, full, gram, lanczos
from eigenlens.core.solvers.krylov import OverBudgetError, likely_cost
from eigenlens.core.solvers.problem import RANK_TOLERANCE, Problem, Request, Solution
from eigenlens.core.solvers.sample import effective_rank
from eigenlens.core.source import ArraySource, Source
from eigenlens.core.threads import blas_for, single_threaded_blas
from eigenlens.errors import InputError
from eigenlens.messages import tr

SOLVERS = ("auto", covariance.NAME, gram.NAME, full.NAME, lanczos.NAME, "arpack")
"""scikit-learn's names and "gram". Both of its iterative names mean block Lanczos."""

_SPARSE_PENALTY = 9  # how much slower than BLAS a sparse product runs
_FAINT_REST = 3e-5  # of the total variance; float32 misses a smaller rest by over 1%
_FEW = 100  # rows or columns, whose product is always cheaper
_CACHED_CELLS = 3_000_000  # a pass over so few stays in the last cache
_STREAMED_COLUMNS = 4000  # a streamed pass is dear, so one for the covariance wins up to here


@dataclass(frozen=True)
class Costs:
    """What each route would cost on a table of this shape."""

    n_rows: float
    n_columns: float
    entries: float
    sparse: bool
    single: bool = False
    """Whether the entries are float32, whose dense products take half the time."""

    @staticmethod
    def of(source: Source) -> "Costs":
        if isinstance(source, ArraySource):
            n_rows, n_columns = source.rows.shape
            return Costs(
                n_rows,
                n_columns,
                source.rows.size,
                is_sparse(source.rows),
                source.precision is np.float32,
            )
        return Costs(1e6, source.n_columns, 1e6 * source.n_columns, sparse=False)

    @property
    def covariance(self) -> float:
        """Forming the columns-by-columns product."""
        cells = max(self.n_rows * self.n_columns, 1)
        share = self.entries / cells if self.sparse else 1.0
        # Pairing sparse entries costs what dense blocks do, at the share where those take over.
        products = cells * (self.n_columns + 80) * min(share / DENSE_SHARE, 1) ** 2
        return products / (1 + self.single) + 200 * self.n_columns**2

    @property
    def gram(self) -> float:
        """Forming the rows-by-rows product, and carrying its eigenvectors back."""
        products = self.n_rows * self.n_columns * (self.n_rows / (1 + self.single) + 200)
        return products + 300 * self.n_rows**2

    @property
    def product(self) -> float:
        """One vector times the implicit covariance."""
        penalty = _SPARSE_PENALTY if self.sparse else 1 if self.entries < _CACHED_CELLS else 1.4
        return self.entries * penalty * (4.5 if self.single else 7)

    def direct(self, wide: bool, k: int | None = None, rank: float | None = None) -> float:
        """A product and its eigenpairs, which are iterated for if the effective `rank` allows."""
        side = self.n_rows if wide else self.n_columns
        solving = eigenpairs_cost(side, k or side)
        if k and rank:
            solving = min(solving, likely_cost(side, 3 * side**2, k, rank))
        return (self.gram if wide else self.covariance) + solving

    def lanczos(self, k: int, rank: float) -> float:
        return 10 * self.product + likely_cost(self.n_columns, self.product, k, rank)


def _iterates(source: Source, request: Request, costs: Costs, wide: bool) -> bool:
    """Whether block Lanczos should be cheaper than forming a product."""
    if min(costs.n_rows, costs.n_columns) < _FEW and not costs.sparse:
        return False
    k = _likely_count(request, source.n_columns)
    if not k or not isinstance(source, ArraySource):
        return bool(k) and source.n_columns > _STREAMED_COLUMNS
    known = request.leading_only and isinstance(request.n_components, int)

    def pays(rank: float) -> bool:
        return costs.lanczos(k, rank) < costs.direct(wide, k, rank if known else None)

    return (pays(1) or pays(100)) and pays(effective_rank(source, request))


def solve(source: Source, request: Request, solver: str = "auto") -> Solution:
    """Run the named route, or the cheapest. Each keeps the promise or hands over to another."""
    if solver not in SOLVERS:
        raise InputError(
            tr(
                "svd_solver must be one of {solvers}; got {solver!r}",
                solvers=", ".join(SOLVERS),
                solver=solver,
            )
        )
    costs, problem = Costs.of(source), None
    wide = costs.n_rows < costs.n_columns and isinstance(source, ArraySource)
    wide = wide and costs.direct(True) < costs.direct(False)
    name = direct = gram.NAME if wide else covariance.NAME
    if solver != "auto":
        name = solver
    elif _iterates(source, request, costs, wide):
        name = lanczos.NAME
    if name in (lanczos.NAME, "arpack"):
        if not isinstance(request.n_components, str):  # a rule reads the whole spectrum
            problem = _diagonal_problem(source, request)
            # A flat spectrum converges slowly: stop when the direct route would have been done.
            budget = costs.direct(wide) if solver == "auto" else np.inf
            try:
                with single_threaded_blas():  # the passes have our threads, and the rest is small
                    block = _block(costs, request)
                    found = lanczos.solve(source, problem, costs.product, block, budget)
                    return _with_rest_resolved(source, found)
            except OverBudgetError:
                pass
        name = direct
    side = costs.n_rows if name == gram.NAME else costs.n_columns
    cells = side * min(costs.n_rows, costs.n_columns) if name == full.NAME else side**2
    if not fits_in_memory(32 * cells):
        advice = tr("ask for a fixed, smaller number of components")
        require_memory(32 * cells, tr("the {solver} solver", solver=name), advice)
    with blas_for(costs.entries * (side / (1 + costs.single) + 25) + 5 * side**3):
        if name == covariance.NAME:
            return covariance.solve(source, request)
        problem = problem or _diagonal_problem(source, request)
        if name == gram.NAME and isinstance(source, ArraySource):
            return _with_rest_resolved(source, gram.solve(source, problem))
        return full.solve(source, problem)


def _with_rest_resolved(source: Source, found: Solution) -> Solution:
    """The variance left out is a difference from the total, which float32 sums round too coarsely
    where next to none is left. Then measure both again in float64."""
    problem, total = found.problem, found.problem.total
    if source.precision is np.float64 or found.complete:
        return found
    if total - found.values[: len(found.vectors)].sum() > _FAINT_REST * total:
        return found
    problem = Problem(problem.request, summarise(source, diagonal=True), problem.tolerance)
    centred = Centred.of(source, problem.moments, problem.gain)
    values, vectors = centred.eigenpairs_within(found.vectors)
    return replace(found, problem=problem, values=values, vectors=vectors)


def _likely_count(request: Request, n_columns: int) -> int | None:
    """How many eigenpairs an iteration would have to find; None if it would be all of them."""
    n_components = request.n_components
    cap = request.max_components
    if isinstance(n_components, str):
        return None
    # A share often needs few; if it turns out not to, the iteration soon gives up.
    guess = (
        (20 if n_components < 0.99 else None if n_columns < 8000 else 200)
        if isinstance(n_components, float)
        else n_components
    )
    return min(guess, cap) if guess and cap else guess or cap


def _block(costs: Costs, request: Request) -> int:
    """Narrow blocks need fewer products in all, wide ones make better use of each pass."""
    k = _likely_count(request, int(costs.n_columns)) or 64
    if costs.sparse:  # a pass costs much the same at either width
        return 16 if k > 10 and costs.entries > 500 * costs.n_columns else 8
    cheap_pass = k <= (32 if costs.entries < _CACHED_CELLS else 10)
    return 8 if cheap_pass else 16 if k <= 32 else 24 if k <= 64 else 32


def _diagonal_problem(source: Source, request: Request) -> Problem:
    moments = summarise(source, diagonal=True, precision=source.precision)
    return Problem(request, moments, RANK_TOLERANCE[source.precision])
