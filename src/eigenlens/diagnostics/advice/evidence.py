"""The measurements behind the advice. Each answers one question, and may call for a method."""

from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats, Rows, is_sparse
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.folds import sample_rows
from eigenlens.diagnostics.interpret.bootstrap import tied_runs
from eigenlens.diagnostics.interpret.target_signal import locate_signal
from eigenlens.diagnostics.neighbourhoods import NEIGHBOURHOOD_ROWS, NEIGHBOURS, Neighbourhoods
from eigenlens.diagnostics.outliers.sensitivity import angle, far_rows
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.methods.kernel.fit import fit_kernel
from eigenlens.methods.kernel.kernels import Kernel
from eigenlens.methods.robust.fit import fit_robust
from eigenlens.report.wording import components, percentage, series
from eigenlens.table.table import Table
from eigenlens.table.target import Target

_SPARSE_SHARE, _SPARSE_COLUMNS = 0.8, 30
_GAPPY_SHARE = 0.05
_LEADING = 3  # the axes that people look at, and so the ones that outliers must not own
_MIN_TURN = 5.0
_MIN_ROWS, _MIN_ROWS_FOR_SHAPE = 15, 100
_KEPT_NEIGHBOURS = 0.6
_NEARLY_AS_GOOD = 0.99
_MAX_SELECTED = 20


@dataclass(frozen=True)
class Evidence:
    """A question about the data and what was `found`; `method` is what that calls for, if any.

    `columns` are those that the method needs to be told: a target, or a selection. `gist` is
    the reason in one plain sentence, where `found` is too long for that.
    """

    question: str
    found: str
    method: str | None = None
    columns: tuple[str, ...] = ()
    gist: str = ""


def sparseness(table: Table) -> Evidence:
    values = table.values
    cells = values.data if is_sparse(values) else values
    zeros = 1 - np.count_nonzero(cells) / (table.n_rows * len(table.columns))
    wide = len(table.columns) >= _SPARSE_COLUMNS or is_sparse(values)
    found = (
        tr("{zeros} of the cells are zero", zeros=percentage(zeros))
        if zeros
        else tr("No cell is zero")
    )
    if zeros >= _SPARSE_SHARE and wide and not table.missing_cells:
        why = tr(", as with word counts; standardising would blow up the rarest columns.")
        return Evidence(tr("Is it sparse?"), found + why, "svd")
    return Evidence(tr("Is it sparse?"), f"{found}.")


def categories(n_categories: int, n_measurements: int) -> Evidence:
    question = tr("Is it mostly categories?")
    if not n_categories:
        return Evidence(question, "No.")
    found = tr(
        "Plain PCA leaves out {n_categories:,} categorical column{value} and uses "
        "{n_measurements:,} numeric one{value2}.",
        n_categories=n_categories,
        value="s" * (n_categories > 1),
        n_measurements=n_measurements,
        value2="s" * (n_measurements != 1),
    )
    return Evidence(question, found, "mixed" if n_categories > max(n_measurements, 1) else None)


def gaps(table: Table) -> Evidence:
    share = table.missing_cells / (table.n_rows * len(table.columns))
    found = (
        tr("{share} of the cells are missing.", share=percentage(share))
        if share
        else tr("No cell is missing.")
    )
    many = share >= _GAPPY_SHARE and len(table.columns) > 1
    return Evidence(tr("Has it many gaps?"), found, "probabilistic" if many else None)


def outliers(standard: Floats, k: int, *, scale: bool) -> Evidence:
    question, (n_rows, n_columns) = tr("Do outliers turn the axes?"), standard.shape
    if n_rows < _MIN_ROWS or n_columns < 2:
        return Evidence(question, tr("The table is too small to tell."))
    k = min(k, n_rows // 3, n_columns - 1)
    far = far_rows(standard, k, scale=scale)
    if not far.any():
        return Evidence(question, tr("No row lies far from the rest."))
    count = tr(
        "{far:,} of {n_rows:,} rows lie{value} far from the rest",
        far=far.sum(),
        n_rows=n_rows,
        value="s" * (int(far.sum()) == 1),
    )
    leading = min(k, _LEADING)
    try:
        robust = fit_robust(standard, leading + 1, scale=scale).axes
    except InputError:
        return Evidence(question, tr("{count}, and most others are all alike.", count=count))
    classical = fit_pca(standard, leading, scale=scale)
    size, turn = _clearest_turn(classical, robust)
    scores = classical.scores(standard)
    owned = 1 - scores[~far].var(axis=0) / np.maximum(scores.var(axis=0), 1e-300)
    span = "PC1" if size == 1 else tr("the span of PC1 to PC{size}", size=size)
    disagree = tr(
        "the robust and classical axes differ by {turn:.0f}° in {span}", turn=turn, span=span
    )
    if turn > _MIN_TURN and owned.max() > 0.1:
        gist = tr(
            "{count}, and without {value} the leading axes ",
            count=count,
            value="it" if far.sum() == 1 else "such rows",
        )
        gist += f"turn by {turn:.0f}°."
        return Evidence(question, f"{count}, and {disagree}.", "robust", gist=gist)
    if owned[0] > 0.4:
        made = tr("they make {owned} of the first component's variance", owned=percentage(owned[0]))
        return Evidence(question, f"{count}, and {made}.", "robust")
    return Evidence(
        question, tr("{count}, and the leading axes hardly depend on that.", count=count)
    )


def curvature(standard: Floats) -> Evidence:
    question = tr("Is the structure curved?")
    rows = standard[sample_rows(len(standard), NEIGHBOURHOOD_ROWS)]
    mixed = rows @ np.random.default_rng(0).standard_normal(rows.shape[1])
    rows = rows[np.unique(mixed.round(9), return_index=True)[1]]
    if len(rows) < _MIN_ROWS_FOR_SHAPE:
        return Evidence(
            question,
            tr(
                "Under {min_rows_for_shape} distinct rows are too few to tell.",
                min_rows_for_shape=_MIN_ROWS_FOR_SHAPE,
            ),
        )
    around, linear = Neighbourhoods(rows), fit_pca(rows, min(*rows.shape, 50))
    k = int(np.clip(round(around.dimension), 1, linear.k))
    kept = around.kept_by(linear.scores(rows)[:, :k])
    found = tr(
        "The intrinsic dimension is about {dimension:.1f}, and a projection on {components} keeps "
        "{kept} of each row's {neighbours} nearest neighbours",
        dimension=around.dimension,
        components=components(k),
        kept=percentage(kept),
        neighbours=NEIGHBOURS,
    )
    if kept >= _KEPT_NEIGHBOURS:
        return Evidence(question, f"{found}.")
    # Few rows make any cloud look thin, so the yardstick is a Gaussian of the same spectrum.
    noise = np.random.default_rng(0).standard_normal((len(rows), linear.k))
    flat = Neighbourhoods(noise * np.sqrt(linear.variances)).dimension
    found += tr("; a flat cloud of the same spread would measure {flat:.1f}.", flat=flat)
    if around.dimension > min(flat / 2 + 1.2, 10):
        return Evidence(question, found)
    curved = around.kept_by(fit_kernel(rows, k, kernel=Kernel()).scores(rows))
    found += tr(" Kernel PCA keeps {curved}.", curved=percentage(curved))
    gist = tr(
        "The rows lie on a curved shape, so a projection on {components} loses {kept} of their "
        "nearest neighbours.",
        components=components(k),
        kept=percentage(1 - kept),
    )
    return Evidence(question, found, "kernel" if curved >= _KEPT_NEIGHBOURS else "tsne", gist=gist)


def separation(
    model: Decomposition, rows: Rows, target: Target, names: tuple[str, ...]
) -> Evidence:
    question = tr("Do the components part the classes of {name}?", name=target.name)
    signal = locate_signal(model, rows, target, names)
    kept = tr("The kept components explain {kept} of the difference", kept=percentage(signal.kept))
    if not signal.missed or signal.missed[0].target_share < signal.kept / 2:
        return Evidence(question, tr("{kept}, and no discarded direction comes close.", kept=kept))
    lost = signal.missed[0]
    found = tr(
        "{kept}; the discarded {label}, with {variance_share} of the variance, explains "
        "{target_share}.",
        kept=kept,
        label=lost.label,
        variance_share=percentage(lost.variance_share),
        target_share=percentage(lost.target_share),
    )
    return Evidence(question, found, "lda", (target.name,))


def selection(standard: Floats, k: int, names: list[str]) -> Evidence:
    question = tr("Would a few columns do as well?")
    if k > min(_MAX_SELECTED, len(names) // 2, len(standard) // 3):
        needed = f"{len(names):,} columns need {components(k)}"
        return Evidence(
            question, tr("Not tried: {needed}, too many for a short list.", needed=needed)
        )
    chosen, share = select_columns(standard, k)
    best, picked = 1 - fit_pca(standard, k).unexplained, tuple(names[j] for j in chosen)
    found = tr(
        "{picked} alone explain{value} {share} of the variance, against {best} for {components}.",
        picked=series(picked),
        value="s" * (len(picked) == 1),
        share=percentage(share),
        best=percentage(best),
        components=components(k),
    )
    if share < _NEARLY_AS_GOOD * best:
        return Evidence(question, found)
    return Evidence(question, found, "select", picked)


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


def _clearest_turn(classical: Decomposition, robust: Decomposition) -> tuple[int, float]:
    """The largest angle between leading subspaces; those that split a tie are arbitrary."""
    ends = np.cumsum([len(run) for run in tied_runs(robust.variances, robust.n_rows, 0.8)])
    sizes = [int(size) for size in ends if size <= classical.k]
    turns = [(j, angle(classical.components[:j], robust.components[:j])) for j in sizes]
    return max(turns, key=lambda pair: pair[1], default=(1, 0.0))
