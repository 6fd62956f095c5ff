"""The reports of t-SNE and UMAP."""

from eigenlens.diagnostics.neighbourhoods import NEIGHBOURS
from eigenlens.messages import marked, tr
from eigenlens.methods.interface import Embedding
from eigenlens.methods.neighbour_map.fit import NeighbourMap
from eigenlens.methods.report import ROWS, MethodReport
from eigenlens.report.grid import Tone
from eigenlens.report.page import Fact, Finding
from eigenlens.report.plots.view import View
from eigenlens.report.wording import components, percentage

_TITLES = {"tsne": "t-SNE", "umap": "UMAP"}
_NO_MODEL = {
    "tsne": (
        marked("t-SNE cannot place new rows."),
        marked("It arranges these rows only, so there is no model file; kernel PCA gives one."),
    ),
    "umap": (
        marked("There is no model file for UMAP."),
        marked(
            "Its model can be stored only as a pickle; to score new rows later, use kernel PCA."
        ),
    ),
}
_CLEAR_DIFFERENCE = 0.05


def describe(method: str, embedding: Embedding[NeighbourMap], view: View) -> MethodReport:
    """How well a map keeps neighbours, and what it cannot do."""
    found, title = embedding.result, _TITLES[method]
    n_rows, k = found.points.shape
    limit, remedy = _NO_MODEL[method]
    findings = [
        neighbours_finding(title, k, found.kept, found.kept_linear),
        Finding(tr(limit), tr(remedy)),
    ]
    if found.n_placed < n_rows:
        headline = tr(
            "Only {n_placed:,} of {n_rows:,} rows were placed.",
            n_placed=found.n_placed,
            n_rows=n_rows,
        )
        findings.append(Finding(headline, tr("The others have no scores."), "warn"))
    return MethodReport(
        about=tr(
            "{method} places rows so that neighbours stay together. It was run on the first "
            "{components} of a plain PCA.",
            method=title,
            components=components(found.n_principal),
        ),
        findings=findings,
        facts=[Fact(percentage(found.kept), tr("of neighbours kept"))],
        json={method: {"neighbours_kept": found.kept, "rows_placed": found.n_placed}},
        scores_caption=marked(
            "Only closeness counts: the axes, the sizes of groups and the gaps between them mean "
            "nothing."
        ),
    )


def neighbours_finding(method: str, k: int, kept: float, kept_linear: float) -> Finding:
    """Compare the neighbours that a method keeps with those that k principal components keep."""
    tone: Tone = "plain"
    if abs(kept - kept_linear) > _CLEAR_DIFFERENCE:
        tone = "good" if kept > kept_linear else "warn"
    return Finding(
        tr(
            "{method} keeps {share} of each row's nearest neighbours.",
            method=method,
            share=percentage(kept),
        ),
        tr(
            "Plain PCA with {components} keeps {share}; up to {n_neighbours} neighbours a row are "
            "counted, in a sample.",
            components=components(k),
            share=percentage(kept_linear),
            n_neighbours=NEIGHBOURS,
        ),
        tone,
        ROWS,
    )
