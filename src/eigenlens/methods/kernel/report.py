"""The report of kernel PCA."""

from eigenlens.messages import marked, tr
from eigenlens.methods.interface import Embedding
from eigenlens.methods.kernel.kernels import Kernel
from eigenlens.methods.kernel.result import KernelResult, Parting
from eigenlens.methods.neighbour_map.report import neighbours_finding
from eigenlens.methods.report import ROWS, MethodReport, cautions
from eigenlens.report.page import Fact, Finding
from eigenlens.report.plots.view import View
from eigenlens.report.wording import percentage, sentences


def describe(embedding: Embedding[KernelResult], view: View) -> MethodReport:
    """The kernel, and whether it shows more than plain PCA."""
    result = embedding.result
    fit, kernel = result.fit, result.fit.kernel
    neighbours = neighbours_finding(tr("Kernel PCA"), fit.k, result.kept, result.kept_linear)
    # As many plain components as columns are no projection, and keep every neighbour.
    compared = [neighbours] if fit.k < len(embedding.columns) else []
    return MethodReport(
        about=sentences(
            _kernel(kernel),
            tr(
                "They follow curved structure, and so have no loadings. The model file holds the "
                "rows that new ones are compared with: share it only as you would the data."
            ),
        ),
        findings=[
            *([_parting(result.parting)] if result.parting else compared),
            *cautions(fit.notes),
        ],
        facts=[Fact(percentage(result.kept), tr("of neighbours kept"))],
        json={
            "kernel": {
                "name": kernel.name,
                "gamma": kernel.gamma if kernel.has_width else None,
                "eigenvalues": fit.expansion.eigenvalues.tolist(),
                "approximation_error": fit.approximation_error,
                "neighbours_kept": result.kept,
            }
        },
        share_label=marked("of the variance in feature space"),
        share_caption=marked("Shares are of the variance in feature space."),
    )


def _parting(parting: Parting) -> Finding:
    if parting.label is None:
        headline = tr("Kernel PCA helps: it parts groups of rows that curve around each other.")
    else:
        headline = tr("Kernel PCA helps: it parts the groups of {label}.", label=parting.label)
    detail = tr(
        "A straight cut puts {share} of the rows in their group in its scores, and {plain_share} "
        "in the columns.",
        share=percentage(parting.in_scores),
        plain_share=percentage(parting.in_columns),
    )
    return Finding(headline, detail, "good", ROWS)


def _kernel(kernel: Kernel) -> str:
    if kernel.has_width:
        return tr(
            "These are the principal components of the rows' similarities, by the {kernel} kernel "
            "with gamma {gamma:.3g}.",
            kernel=kernel.name,
            gamma=kernel.gamma,
        )
    return tr(
        "These are the principal components of the rows' similarities, by the {kernel} kernel.",
        kernel=kernel.name,
    )
