"""Dense eigenproblems and SVDs: largest first, and with LAPACK's slow driver in reserve."""

from collections.abc import Callable
from contextlib import nullcontext, suppress

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.threads import single_threaded_blas

_SMALL = 200  # below this size, every eigenvector costs less than loading SciPy's LAPACK
_THREADED = 1600  # below this size, threads do not speed up the reduction to tridiagonal form


def eigenpairs(matrix: Floats) -> tuple[Floats, Floats]:
    """All eigenvalues of a symmetric matrix, and its eigenvectors as rows."""
    try:
        values, vectors = np.linalg.eigh(matrix)
    except np.linalg.LinAlgError:
        from scipy.linalg import eigh

        values, vectors = eigh(matrix, driver="ev")
    return values[::-1], vectors.T[::-1]


def wanted_eigenpairs(matrix: Floats, count: Callable[[Floats], int]) -> tuple[Floats, Floats]:
    """All eigenvalues, and as many leading eigenvectors as `count(eigenvalues)` asks for.

    One reduction to tridiagonal form serves both, and only the wanted vectors are carried back.
    """
    size = len(matrix)
    if size > _SMALL:
        import scipy.linalg  # noqa: F401  its BLAS must be loaded before it can be limited

        # SciPy's BLAS has threads of its own, which would fight NumPy's still spinning ones.
        limit = single_threaded_blas() if size < _THREADED else nullcontext()
        with limit, suppress(np.linalg.LinAlgError):
            return _through_tridiagonal(matrix, count)
    values, vectors = eigenpairs(matrix)
    return values, vectors[: count(values)]


def singular_pairs(matrix: Floats) -> tuple[Floats, Floats]:
    """The singular values of a matrix, and its right singular vectors as rows."""
    try:
        vectors, values, _ = np.linalg.svd(matrix.T, full_matrices=False)
    except np.linalg.LinAlgError:
        from scipy.linalg import svd

        vectors, values, _ = svd(matrix.T, full_matrices=False, lapack_driver="gesvd")
    return values, vectors.T


def _through_tridiagonal(matrix: Floats, count: Callable[[Floats], int]) -> tuple[Floats, Floats]:
    from scipy.linalg import eigh_tridiagonal, eigvalsh_tridiagonal, lapack

    size = len(matrix)
    unit = float(matrix.diagonal().max()) or 1.0  # LAPACK's inner routines do not rescale
    reflectors, diagonal, beside, tau, _ = lapack.dsytrd(
        matrix.T / unit, lower=1, lwork=32 * size, overwrite_a=1
    )
    values = eigvalsh_tridiagonal(diagonal, beside, lapack_driver="sterf")[::-1] * unit
    k = max(1, count(values))
    if k > size // 8:
        vectors = eigh_tridiagonal(diagonal, beside)[1][:, size - k :]
    else:
        wanted = (size - k, size - 1)
        vectors = eigh_tridiagonal(
            diagonal, beside, select="i", select_range=wanted, lapack_driver="stemr"
        )[1]
    vectors[1:] = lapack.dormqr("L", "N", reflectors[1:, :-1], tau, vectors[1:], 64 * (k + 65))[0]
    return values, vectors.T[::-1]
