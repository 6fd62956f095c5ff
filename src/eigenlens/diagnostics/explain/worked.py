"""A PCA worked step by step, with every intermediate number kept, for checking by hand."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from eigenlens.core.blocks import Floats, dense
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.moments import Moments
from eigenlens.core.pca import decompose, fit_pca
from eigenlens.core.rank.rules import NComponents
from eigenlens.errors import InputError, listing, naming
from eigenlens.messages import setting, tr

MAX_COLUMNS = 12
_ROUNDING = 5e-3  # of the diagonal: what a matrix copied to two or three decimals may be off by


@dataclass(frozen=True, eq=False)
class WorkedRows:
    """The steps that need the rows. `centred` is also divided by `deviations`, if there are any."""

    values: Floats
    means: Floats
    deviations: Floats | None
    centred: Floats
    scores: Floats
    rebuilt: Floats


@dataclass(frozen=True, eq=False)
class Worked:
    """`eigenvectors` holds every unit eigenvector as a row; the first `k` are kept."""

    columns: tuple[str, ...]
    scaled: bool
    covariance: Floats
    eigenvalues: Floats
    eigenvectors: Floats
    k: int
    rows: WorkedRows | None = None

    @property
    def ratios(self) -> Floats:
        return np.asarray(self.eigenvalues / self.eigenvalues.sum())

    @property
    def rebuilt_covariance(self) -> Floats:
        """The part of the matrix that the kept components hold."""
        kept = self.eigenvectors[: self.k]
        return np.asarray((kept.T * self.eigenvalues[: self.k]) @ kept)

    def to_dict(self) -> dict[str, Any]:
        """Every step's numbers, by name."""
        steps = asdict(self)
        return (steps.pop("rows") or {}) | steps | {"explained_variance_ratio": self.ratios}


def work_rows(
    values: Floats, columns: Sequence[str], n_components: NComponents, *, scale: bool
) -> Worked:
    """Work a complete table."""
    _check_width(len(columns))
    values = dense(values).astype(np.float64)
    if (missing := np.argwhere(np.isnan(values))).size:
        row, column = missing[0]
        raise InputError(
            tr(
                "explain needs a complete table, and row {row} has no value in column {column!r}; "
                "fill it in, or use analyze, which takes missing values",
                row=row + 1,
                column=columns[column],
            )
        )
    with naming(columns):
        whole = fit_pca(values, scale=scale)
        kept = whole.truncated(fit_pca(values, n_components, scale=scale).k)
    centred, scores = kept.standardise(values), kept.scores(values)
    rows = WorkedRows(values, kept.mean, kept.scale, centred, scores, kept.rebuild(scores))
    return _worked(columns, centred.T @ centred / kept.dof, whole, kept.k, rows)


def work_covariance(
    matrix: Floats, columns: Sequence[str], n_components: NComponents, *, scale: bool
) -> Worked:
    """Work a covariance matrix, of which one triangle is enough. `scale` makes it a correlation."""
    _check_width(len(columns))
    matrix = _checked_covariance(dense(matrix).astype(np.float64), columns)
    # The count of rows is unknown and cancels out; it only has to allow every component.
    n, zeros = len(columns) + 1, np.zeros(len(columns))
    moments = Moments(n, float(n), zeros, zeros, matrix * (n - 1))
    with naming(columns):
        whole = decompose(moments, scale=scale)
    if isinstance(n_components, str) and n_components not in ("kaiser", "elbow"):
        raise InputError(
            tr(
                "the rule {n_components!r} needs rows; give a count, a share, kaiser or elbow",
                n_components=n_components,
            )
        )
    if isinstance(n_components, int) and n_components > len(columns):
        raise InputError(
            tr(
                "a matrix of {n_columns} columns cannot give {n_components} components",
                n_columns=len(columns),
                n_components=n_components,
            )
        )
    k = decompose(moments, n_components, scale=scale).k
    return _worked(columns, matrix / whole.divisor / whole.divisor[:, None], whole, k)


def _worked(
    columns: Sequence[str],
    matrix: Floats,
    whole: Decomposition,
    k: int,
    rows: WorkedRows | None = None,
) -> Worked:
    scaled = whole.scale is not None
    return Worked(tuple(columns), scaled, matrix, whole.variances, whole.components, k, rows)


def _check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(
            tr(
                "explain shows every number, so it takes up to {max_columns} columns, and got "
                "{n_columns:,}; pick some with {setting}, or use analyze",
                max_columns=MAX_COLUMNS,
                n_columns=n_columns,
                setting=setting("columns"),
            )
        )


def _checked_covariance(matrix: Floats, columns: Sequence[str]) -> Floats:
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            tr(
                "a covariance matrix is square, and this has {n_rows:,} rows of {n_columns} "
                "numbers; "
                "leave out {setting} for a table of observations",
                n_rows=matrix.shape[0],
                n_columns=matrix.shape[1],
                setting=setting("covariance", True),
            )
        )
    matrix = np.where(np.isnan(matrix), matrix.T, matrix)
    if (bad := np.argwhere(~np.isfinite(matrix))).size:
        first, second = (columns[j] for j in bad[0])
        raise InputError(
            tr(
                "the matrix has no finite entry for {first!r} with {second!r}",
                first=first,
                second=second,
            )
        )
    if (negative := np.flatnonzero(matrix.diagonal() < 0)).size:
        names = listing(repr(columns[j]) for j in negative.tolist())
        raise InputError(
            tr("a variance cannot be negative, and the diagonal's is for {names}", names=names)
        )
    deviations = np.sqrt(matrix.diagonal())
    unit = np.outer(deviations, deviations)
    if (uneven := np.argwhere(np.abs(matrix - matrix.T) > _ROUNDING * unit)).size:
        i, j = uneven[0]
        raise InputError(
            tr(
                "a covariance matrix is symmetric, and this has {entry:g} for {first!r} with "
                "{second!r} but {mirrored:g} the other way",
                entry=matrix[i, j],
                first=columns[i],
                second=columns[j],
                mirrored=matrix[j, i],
            )
        )
    matrix = (matrix + matrix.T) / 2
    if np.linalg.eigvalsh(matrix / np.where(unit > 0, unit, 1.0))[0] < -_ROUNDING:
        raise InputError(
            tr(
                "no data has this covariance matrix: it has a negative eigenvalue; check its "
                "entries"
            )
        )
    return np.asarray(matrix)
