"""The reports of kernel PCA, t-SNE and UMAP."""

from eigenlens.diagnostics.neighbourhoods import NEIGHBOURS
from eigenlens.messages import tr
from eigenlens.methods.kernel.fit import KernelFit
from eigenlens.methods.neighbour_map.fit import NeighbourMap
from eigenlens.methods.report import ROWS, Shown, Story
from eigenlens.report.page import Fact, Finding
from eigenlens.report.wording import components, percentage

_MAPS = {
    "tsne": (
        "t-SNE",
        "t-SNE cannot place new rows.",
        "It arranges these rows only, so there is no model file; kernel PCA gives one.",
    ),
    "umap": (
        "UMAP",
        "There is no model file for UMAP.",
        "Its model can be stored only as a pickle; to score new rows later, use kernel PCA.",
    ),
}


def kernel_story(fit: KernelFit, shown: Shown, kept: float, kept_linear: float) -> Story:
    """`kept` and `kept_linear` are the neighbours that it and as many plain components keep."""
    kernel = fit.kernel
    width = f" with gamma {kernel.gamma:.3g}" if kernel.has_width else ""
    return Story(
        tr("Kernel principal component analysis"),
        tr(
            "These are the principal components of the rows' similarities, by the {name} "
            "kernel{width}. They follow curved structure, and so have no loadings. The model file "
            "holds the rows that new ones are compared with: share it only as you would the data.",
            name=kernel.name,
            width=width,
        ),
        [_neighbours("Kernel PCA", fit.k, kept, kept_linear)],
        [Fact(percentage(kept), tr("of neighbours kept"))],
        fit.ratios,
        tr("variance in feature space"),
        json={
            "kernel": {
                "name": kernel.name,
                "gamma": kernel.gamma if kernel.has_width else None,
                "eigenvalues": fit.expansion.eigenvalues.tolist(),
                "approximation_error": fit.approximation_error,
                "neighbours_kept": kept,
            }
        },
        notes=fit.notes,
    )


def map_story(method: str, found: NeighbourMap, shown: Shown) -> Story:
    """A map for looking at."""
    title, limit, remedy = _MAPS[method]
    n_rows, k = found.points.shape
    note = tr(
        "Only {n_placed:,} of {n_rows:,} rows were placed. The others have no scores.",
        n_placed=found.n_placed,
        n_rows=n_rows,
    )
    return Story(
        f"{title} map",
        tr(
            "{title} places rows so that neighbours stay together. It was run on the first "
            "{components} of a plain PCA.",
            title=title,
            components=components(found.n_principal),
        ),
        [_neighbours(title, k, found.kept, found.kept_linear), Finding(limit, remedy)],
        [Fact(percentage(found.kept), tr("of neighbours kept"))],
        reading=tr(
            "Only closeness counts: the axes, the sizes of groups and the gaps between them mean "
            "nothing."
        ),
        json={method: {"neighbours_kept": found.kept, "rows_placed": found.n_placed}},
        notes=[note] if found.n_placed < n_rows else [],
    )


def _neighbours(title: str, k: int, kept: float, kept_linear: float) -> Finding:
    return Finding(
        tr(
            "{title} keeps {kept} of each row's nearest neighbours.",
            title=title,
            kept=percentage(kept),
        ),
        tr(
            "Plain PCA with {components} keeps {kept_linear}; up to {neighbours} neighbours a row "
            "are counted, in a sample.",
            components=components(k),
            kept_linear=percentage(kept_linear),
            neighbours=NEIGHBOURS,
        ),
        "good" if kept > kept_linear + 0.05 else "warn" if kept < kept_linear - 0.05 else "plain",
        ROWS,
    )
