"""The report of truncated SVD."""

import numpy as np

from eigenlens.messages import marked, tr
from eigenlens.methods.interface import Embedding
from eigenlens.methods.report import RESULT, MethodReport
from eigenlens.methods.truncated.fit import TruncatedFit
from eigenlens.report.grid import percent
from eigenlens.report.page import Finding
from eigenlens.report.plots.view import View
from eigenlens.report.wording import components


def describe(embedding: Embedding[TruncatedFit], view: View) -> MethodReport:
    """The columns that lead each singular vector: for words, the topics."""
    axes = embedding.result.axes
    headline = tr(
        "{share} of the sum of squares lies in {components}.",
        share=percent(1 - axes.unexplained),
        components=components(axes.k),
    )
    detail = tr("The table was neither centred nor scaled, so the first follows the average row.")
    return MethodReport(
        about=tr(
            "These are the leading singular vectors of the table as it is. On counts or TF-IDF "
            "weights of words, this is latent semantic analysis."
        ),
        findings=[Finding(headline, detail, section=RESULT)],
        json={
            "reconstruction_error": axes.unexplained,
            "svd": {"singular_values": np.sqrt(axes.variances * axes.dof).tolist()},
        },
        loadings_caption=tr("Entries of the unit singular vectors."),
        share_label=marked("of the sum of squares"),
        share_caption=marked("Shares are of the sum of squares."),
    )
