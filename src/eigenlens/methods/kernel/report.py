"""The report of kernel PCA."""

from eigenlens.messages import marked, tr
from eigenlens.methods.interface import Embedding
from eigenlens.methods.kernel.kernels import Kernel
from eigenlens.methods.kernel.result import KernelResult
from eigenlens.methods.neighbour_map.report import neighbours_finding
from eigenlens.methods.report import MethodReport, cautions
from eigenlens.report.page import Fact
from eigenlens.report.plots.view import View
from eigenlens.report.wording import percentage, sentences


def describe(embedding: Embedding[KernelResult], view: View) -> MethodReport:
    """The kernel, and whether it keeps more neighbours than plain PCA."""
    result = embedding.result
    fit, kernel = result.fit, result.fit.kernel
    neighbours = neighbours_finding(tr("Kernel PCA"), fit.k, result.kept, result.kept_linear)
    return MethodReport(
        about=sentences(
            _kernel(kernel),
            tr(
                "They follow curved structure, and so have no loadings. The model file holds the "
                "rows that new ones are compared with: share it only as you would the data."
            ),
        ),
        findings=[neighbours, *cautions(fit.notes)],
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
