"""The advice on methods, as a part of every report."""

from eigenlens.diagnostics.advice.recommend import Advice, Recommendation
from eigenlens.messages import tr
from eigenlens.report import terminal
from eigenlens.report.grid import Badge, Cell, Grid
from eigenlens.report.page import Block, Code, Details, Finding, Section
from eigenlens.report.part import Part

TITLE = "Other methods"
_KIN = {"umap": "tsne"}
_OTHER_QUESTIONS = ("factor", "cca", "multiview", "lda")  # which plain PCA does not answer


def present_advice(advice: Advice, in_use: str) -> Part:
    """`in_use` is the method of the report, which needs no command."""
    needless = {in_use, _KIN.get(in_use), "pca" if in_use in _OTHER_QUESTIONS else None}

    best = advice.recommendations[0]
    if best.method == "pca" and in_use in _OTHER_QUESTIONS:
        finding = Finding(tr("A linear method suits this table."), best.benefit, "good", TITLE)
    elif best.method in needless or (best.method, in_use) == ("stream", "pca"):
        headline = tr("This table suits {title}.", title=best.title)
        finding = Finding(headline, best.evidence or best.benefit, "good", TITLE)
    elif best.method == "pca":
        finding = Finding(tr("Plain PCA may be enough."), best.benefit, section=TITLE)
    elif best.method == "probabilistic":  # gaps do no harm, so this is no warning
        detail = tr(
            "{evidence} They are allowed for; {title} adds error bars.",
            evidence=best.evidence,
            title=best.title,
        )
        finding = Finding(f"Consider {best.title}.", detail, section=TITLE)
    else:
        finding = Finding(f"Try {best.title}.", best.evidence, "warn", TITLE)
    others = [one for one in advice.recommendations if one.method not in needless]
    lines = [f"{terminal.paragraph(f'For {one.title}:')}\n  {one.command}" for one in others]
    return Part(
        "advice",
        advice,
        findings=[finding],
        sections=lambda: [_section(advice, others)],
        text="\n".join(lines),
        json={"advice": advice.to_dict()},
    )


def _section(advice: Advice, others: list[Recommendation]) -> Section:
    blocks: list[Block] = []
    for one in others:
        opening = "Try" if one is advice.recommendations[0] else "Consider"
        detail = f"{one.evidence} {one.benefit}".strip()
        blocks += [Finding(f"{opening} {one.title}.", detail), Code(one.command)]
    rows: list[list[Cell]] = [
        [one.question, Badge(one.method, "warn") if one.method else None, one.found]
        for one in advice.evidence
    ]
    caption = tr("Measured on {n_sampled:,} rows.", n_sampled=advice.n_sampled)
    grid = Grid(["Question", "Calls for", "Measured"], rows, "", caption)
    if any(one.method for one in advice.evidence):
        return Section(TITLE, [*blocks, grid])
    calm = tr("No measurement calls for another method.")
    return Section(TITLE, [*(blocks or [calm]), Details(tr("What was measured"), [grid])])
