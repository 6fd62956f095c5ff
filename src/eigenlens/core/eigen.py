"""Dense eigenproblems and SVDs: largest first, and with LAPACK's slow driver in reserve."""

import sys
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Any

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.threads import single_threaded_blas

_SMALL_WITH_SCIPY = 30  # once that is loaded
_SMALL = 200  # below this size, every eigenvector costs less than loading SciPy's LAPACK
_TIED = 1e-10  # eigenvalues this close, as a share of the largest, count as equal
_UNTHREADED = 64  # up to this size, BLAS starts no threads
_THREADED = 1600  # below this size, threads do not speed up the reduction to tridiagonal form


def eigenpairs(matrix: Floats) -> tuple[Floats, Floats]:
    """All eigenvalues of a symmetric matrix, and its eigenvectors as rows."""
    try:
        values, vectors = np.linalg.eigh(matrix)
    except np.linalg.LinAlgError:
        from scipy.linalg import eigh

        values, vectors = eigh(matrix, driver="ev")
    return values[::-1], vectors.T[::-1]


def wanted_eigenpairs(
    matrix: Floats, count: Callable[[Floats], int] | int
) -> tuple[Floats, Floats]:
    """All eigenvalues, and as many leading eigenvectors as `count(eigenvalues)` asks for.

    One reduction to tridiagonal form serves both, and only the wanted vectors are carried back.
    Given a number as `count`, it may return only that many eigenvalues.
    """
    size = len(matrix)
    if size > (_SMALL_WITH_SCIPY if "scipy.linalg" in sys.modules else _SMALL):
        import scipy.linalg  # noqa: F401  its BLAS must be loaded before it can be limited

        # SciPy's BLAS has threads of its own, which would fight NumPy's still spinning ones.
        limit = single_threaded_blas() if _UNTHREADED < size < _THREADED else nullcontext()
        with limit, suppress(np.linalg.LinAlgError):
            return _through_tridiagonal(matrix, count)
    values, vectors = eigenpairs(matrix)
    return values, vectors[: count if isinstance(count, int) else count(values)]


def eigenpairs_cost(size: float, k: float) -> float:
    """The time of `wanted_eigenpairs`, in operations at BLAS's speed."""
    return 3.3 * size**3 + min(8000 * k + 500 * size, 2500 * size) * size


def singular_pairs(matrix: Floats) -> tuple[Floats, Floats]:
    """The singular values of a matrix, and its right singular vectors as rows."""
    try:
        vectors, values, _ = np.linalg.svd(matrix.T, full_matrices=False)
    except np.linalg.LinAlgError:
        from scipy.linalg import svd

        vectors, values, _ = svd(matrix.T, full_matrices=False, lapack_driver="gesvd")
    return values, vectors.T


def _through_tridiagonal(
    matrix: Floats, count: Callable[[Floats], int] | int
) -> tuple[Floats, Floats]:
    from scipy.linalg import eigh_tridiagonal, lapack

    size = len(matrix)
    unit = float(matrix.diagonal().max()) or 1.0  # LAPACK's inner routines do not rescale
    panel = 8 if size < _THREADED else 32  # narrow panels keep a small matrix in the cache
    reflectors, diagonal, beside, tau, _ = lapack.dsytrd(
        matrix.T / unit, lower=1, lwork=panel * size, overwrite_a=1
    )
    if isinstance(count, int) and count <= size // 14:  # bisection finds so few sooner
        by_index = 2
        found = lapack.dstebz(diagonal, beside, by_index, 0, 0, size - count + 1, size, 0, "E")
        values = _checked(*found)[1][:count]
    else:
        values = _checked(*lapack.dsterf(diagonal, beside))[0]
    k = count if isinstance(count, int) else max(1, count(values[::-1] * unit))
    wanted = values[-k:]
    # Inverse iteration is quickest for a few vectors, and safe where no two eigenvalues tie.
    if k <= size // 3 and not np.count_nonzero(wanted[1:] - wanted[:-1] < _TIED * wanted[-1]):
        one_block = np.ones(size, np.int32)
        vectors = _checked(*lapack.dstein(diagonal, beside, wanted, one_block, one_block * size))[0]
    else:
        vectors = eigh_tridiagonal(diagonal, beside, check_finite=False)[1][:, size - k :]
    space = k if k <= 10 else 64 * (k + 65)  # too little for blocks, which a few do not repay
    vectors[1:] = lapack.dormqr("L", "N", reflectors[1:, :-1], tau, vectors[1:], space)[0]
    return values[::-1] * unit, vectors.T[::-1]


def _checked(*results: Any) -> tuple[Any, ...]:
    """A LAPACK routine's results without their status, which must be success."""
    if results[-1]:
        raise np.linalg.LinAlgError("no convergence")
    return results[:-1]
