"""The measurements behind the advice. Each answers one question, and may call for a method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats, Rows, is_sparse
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.folds import sample_rows
from eigenlens.diagnostics.interpret.target_signal import locate_signal
from eigenlens.diagnostics.neighbourhoods import NEIGHBOURHOOD_ROWS, NEIGHBOURS, Neighbourhoods
from eigenlens.diagnostics.outliers.sensitivity import OutlierSensitivity, resolution
from eigenlens.diagnostics.statement import Statement
from eigenlens.methods.kernel.fit import fit_kernel
from eigenlens.methods.kernel.kernels import Kernel
from eigenlens.persist.model import Tag
from eigenlens.report.wording import column_labels
from eigenlens.table.table import Table
from eigenlens.table.target import Target

_SPARSE_SHARE, _SPARSE_COLUMNS = 0.8, 30
_MISSING_SHARE = 0.05
_CLUSTERED_SHARE = 0.1  # of PC1; k-means passes over a group that makes less
_MIN_ROWS_FOR_SHAPE = 100
_FLAT_SHARE = 0.95  # of the variance; what bends out of a flat space that holds this hardly shows
_KEPT_NEIGHBOURS = 0.6
_MAX_CONSECUTIVE = 0.3  # chance gives at most 0.1
_SPIKY = 8  # a kurtosis; a Gaussian's is 3, and that of a bend less
_NEARLY_AS_GOOD, _MIN_EXPLAINED = 0.99, 0.85
_MAX_SELECTED = 20


@dataclass(frozen=True)
class Indication:
    """A question about the data and what was `found`; `method` is what that calls for, if any.

    `columns` are those that the method needs to be told: a target, or a selection. `gist` is
    the reason in brief, where `found` is too long for that.
    """

    question: Statement
    found: Sequence[Statement]
    method: str | None = None
    columns: tuple[str, ...] = ()
    gist: Sequence[Statement] = ()


def sparseness(table: Table) -> Indication:
    values = table.values
    cells = values.data if is_sparse(values) else values
    zeros = 1 - np.count_nonzero(cells) / (table.n_rows * len(table.columns))
    wide = len(table.columns) >= _SPARSE_COLUMNS or is_sparse(values)
    question = Statement("sparse")
    if zeros >= _SPARSE_SHARE and wide and not table.missing_cells:
        return Indication(question, [Statement("sparse", share=zeros)], "svd")
    return Indication(question, [Statement("some zeros" if zeros else "no zeros", share=zeros)])


def categories(n_categorical: int, n_numeric: int) -> Indication:
    question = Statement("categories")
    if not n_categorical:
        return Indication(question, [Statement("no categories")])
    found = [Statement("categories", n=n_categorical, n_numeric=n_numeric)]
    return Indication(question, found, "mixed" if n_categorical > max(n_numeric, 1) else None)


def missing_values(table: Table) -> Indication:
    share = table.missing_cells / (table.n_rows * len(table.columns))
    found = [Statement("missing" if share else "complete", share=share)]
    many = share >= _MISSING_SHARE and len(table.columns) > 1
    return Indication(Statement("missing"), found, "probabilistic" if many else None)


def outliers(found: OutlierSensitivity | None) -> Indication:
    question = Statement("outliers")
    if found is None:
        return Indication(question, [Statement("too small")])
    if found.group:
        method = "cluster" if found.share > _CLUSTERED_SHARE else None
        return Indication(question, [Statement("group", rows=found.rows)], method)
    if influence := found.influence:
        return Indication(question, [influence], "robust")
    return Indication(question, [Statement("axes hold" if found.rows else "no outliers")])


def curvature(standard: Floats) -> Indication:
    question = Statement("curved")
    rows = standard[sample_rows(len(standard), NEIGHBOURHOOD_ROWS)]
    mixed = rows @ np.random.default_rng(0).standard_normal(rows.shape[1])
    rows = rows[np.sort(np.unique(mixed.round(9), return_index=True)[1])]
    if len(rows) < _MIN_ROWS_FOR_SHAPE:
        return Indication(question, [Statement("few distinct", min_rows=_MIN_ROWS_FOR_SHAPE)])
    # Coarse readings lie on thin sheets, until each is spread over the values that it stands for.
    rows = rows + resolution(rows) * np.random.default_rng(0).uniform(-0.5, 0.5, rows.shape)
    around, linear = Neighbourhoods(rows), fit_pca(rows, min(*rows.shape, 50))
    k = int(np.clip(round(around.dimension), 1, linear.k))
    kept = around.kept_by(linear.scores(rows)[:, :k])
    found = [
        Statement(
            "dimension",
            dimension=around.dimension,
            components=k,
            share=kept,
            n_neighbours=NEIGHBOURS,
        )
    ]
    if kept >= _KEPT_NEIGHBOURS or linear.ratios[:k].sum() >= _FLAT_SHARE:
        return Indication(question, found)
    if around.consecutive > _MAX_CONSECUTIVE:
        return curvature(rows[::2])  # a slow signal is a thin line, whatever it wanders through
    left = linear.truncated(k).residuals(rows)
    if np.mean(left**4) > _SPIKY * np.mean(left**2) ** 2:
        return Indication(question, [*found, Statement("spiky")])
    # Few rows make any cloud look thin, so the yardstick is a Gaussian of the same spectrum.
    noise = np.random.default_rng(0).standard_normal((len(rows), linear.k))
    flat = Neighbourhoods(noise * np.sqrt(linear.variances)).dimension
    found.append(Statement("flat dimension", dimension=flat))
    if around.dimension > min(flat / 2 + 1.2, 10):
        return Indication(question, found)
    curved = around.kept_by(fit_kernel(rows, k, kernel=Kernel()).scores(rows))
    found.append(Statement("kernel", share=curved))
    gist = [Statement("curved", components=k, share=1 - kept)]
    return Indication(
        question, found, "kernel" if curved >= _KEPT_NEIGHBOURS else "tsne", gist=gist
    )


def separation(
    model: Decomposition, rows: Rows, target: Target, names: tuple[str, ...]
) -> Indication:
    question = Statement("classes", target=target.name)
    signal = locate_signal(model, rows, target, names)
    if not signal.missed or signal.missed[0].target_share < signal.kept / 2:
        return Indication(question, [Statement("classes parted", kept_share=signal.kept)])
    lost = signal.missed[0]
    found = Statement(
        "classes missed",
        kept_share=signal.kept,
        component=lost.label,
        variance_share=lost.variance_share,
        target_share=lost.target_share,
    )
    return Indication(question, [found], "lda", (target.name,))


def selection(standard: Floats, k: int, names: list[str], tags: Mapping[str, Tag]) -> Indication:
    question = Statement("selection")
    if k > min(_MAX_SELECTED, len(names) // 2, len(standard) // 3):
        return Indication(question, [Statement("not selected", n_columns=len(names), components=k)])
    chosen, share = select_columns(standard, k)
    best = 1 - fit_pca(standard, k).unexplained
    picked = tuple(names[j] for j in chosen)
    labels = column_labels(names, tags)
    found = [
        Statement(
            "selected",
            n=len(picked),
            columns=[labels[j] for j in chosen],
            share=share,
            pca_share=best,
            components=k,
        )
    ]
    if share < max(_NEARLY_AS_GOOD * best, _MIN_EXPLAINED):
        return Indication(question, found)
    return Indication(question, found, "select", picked)


def select_columns(rows: Floats, k: int) -> tuple[list[int], float]:
    """Greedily, the k columns on which all the others regress best, and the share they explain."""
    left = rows - rows.mean(axis=0)
    if len(left) > left.shape[1]:
        left = np.linalg.qr(left, mode="r")
    total, chosen = float(np.sum(left**2)), []
    for _ in range(k):
        squares = np.sum(left**2, axis=0)
        if not (live := squares > 1e-12 * total).any():
            break
        gains = np.sum(left * (left @ left.T @ left), axis=0) / np.where(live, squares, np.inf)
        chosen.append(best := int(gains.argmax()))
        left = left - np.outer(left[:, best], left[:, best] @ left / squares[best])
    return sorted(chosen), 1 - float(np.sum(left**2)) / total
