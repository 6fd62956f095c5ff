"""The report of multiple factor analysis."""

from eigenlens.messages import marked, tr
from eigenlens.methods.interface import Embedding
from eigenlens.methods.multiview.fit import MultiViewFit
from eigenlens.methods.multiview.views import view_title
from eigenlens.methods.report import RESULT, MethodReport
from eigenlens.report.grid import Bar, Cell, Grid, percent
from eigenlens.report.page import Fact, Finding
from eigenlens.report.plots.view import View
from eigenlens.report.wording import components

_MAX_COMPARED = 4


def describe(embedding: Embedding[MultiViewFit], view: View) -> MethodReport:
    """Which views carry each component."""
    fit, names = embedding.result, embedding.names[:_MAX_COMPARED]
    shares, n_views = fit.contributions, len(fit.views)
    listed: list[list[Cell]] = [
        [view_title(title), len(columns), *(Bar(float(share)) for share in shares[: len(names), j])]
        for j, (title, columns) in enumerate(fit.views.items())
    ]
    finding = Finding(
        tr(
            "{share} of the variance of {n_views} views lies in {components}.",
            share=percent(1 - fit.axes.unexplained),
            n_views=n_views,
            components=components(fit.k),
        ),
        tr(
            "The first eigenvalue is {eigenvalue:.2f}: it would be {n_views} if all views had the "
            "same leading direction, and 1 if they were unrelated.",
            eigenvalue=fit.axes.variances[0],
            n_views=n_views,
        ),
        section=RESULT,
    )
    headers = [tr("View"), tr("Columns"), *names]
    return MethodReport(
        about=tr(
            "Each view is divided by the deviation of its own first component, so that none leads "
            "because it has more columns; then all share one PCA."
        ),
        findings=[finding],
        facts=[Fact(str(n_views), tr("views"))],
        grids=[Grid(headers, listed, tr("Each view's share of each component"))],
        json={
            "reconstruction_error": fit.axes.unexplained,
            "multiview": {"contributions": dict(zip(fit.views, shares.T.tolist(), strict=True))},
        },
        loadings_caption=tr("Each column's correlation with each axis."),
        share_label=marked("of the weighted variance"),
        share_caption=marked("Shares are of the weighted variance."),
    )
