"""The report of linear discriminant analysis."""

from eigenlens.messages import marked, tr
from eigenlens.methods.interface import Embedding
from eigenlens.methods.lda.result import DiscriminantResult
from eigenlens.methods.report import RESULT, MethodReport
from eigenlens.report.grid import Bar, Cell, Grid
from eigenlens.report.page import Fact, Finding
from eigenlens.report.plots.view import View
from eigenlens.report.wording import components, percentage, sentences

_MAX_CLASSES = 12


def describe(embedding: Embedding[DiscriminantResult], view: View) -> MethodReport:
    """How well the directions place rows that they were not fitted to."""
    fit, target, recalls = embedding.result.fit, embedding.result.target, embedding.result.recalls
    listed: list[list[Cell]] = [
        [name, Bar(float(share))] for name, share in zip(fit.classes, recalls, strict=True)
    ]
    caption = ""
    if len(listed) > _MAX_CLASSES:
        listed = [listed[i] for i in recalls.argsort(kind="stable")[:_MAX_CLASSES]]
        caption = tr(
            "The worst {n_shown} of {n_classes:,} classes.",
            n_shown=len(listed),
            n_classes=len(recalls),
        )
    accuracy, chance = float(recalls.mean()), 1 / len(fit.classes)
    about = tr(
        "These directions part the classes of {target} best, however little variance they hold. "
        "Unlike PCA they use the labels, so judge them by held-out rows.",
        target=target,
    )
    if fit.n_principal < len(embedding.columns):
        about = sentences(
            about,
            tr(
                "They were sought in the first {components}.",
                components=components(fit.n_principal),
            ),
        )
    finding = Finding(
        tr(
            "{share} of held-out rows lie nearest to their own {target}.",
            share=percentage(accuracy),
            target=target,
        ),
        tr("Classes count equally, and guessing would give {share}.", share=percentage(chance)),
        "warn" if accuracy < chance + 0.1 else "plain",
        RESULT,
    )
    return MethodReport(
        about=about,
        findings=[finding],
        target=target,
        facts=[Fact(percentage(accuracy), tr("placed right when held out"))],
        grids=[Grid([target, tr("Held-out rows placed right")], listed, "", caption, half=True)],
        json={"lda": {"classes": list(fit.classes), "balanced_accuracy": accuracy}},
        loadings_caption=tr("Each column's correlation with each axis."),
        share_label=marked("of the separation"),
        share_caption=marked("Shares are of the separation."),
    )
