"""The advice on methods, as a part of every report."""

from collections.abc import Collection, Sequence

from eigenlens.diagnostics.advice.recommend import Advice, Recommendation
from eigenlens.diagnostics.advice.sentences import REMEDIES
from eigenlens.messages import setting, tr
from eigenlens.report import terminal
from eigenlens.report.grid import Badge, Cell, Grid
from eigenlens.report.page import Block, Code, Details, Finding, Section
from eigenlens.report.part import Part
from eigenlens.report.wording import sentences

_SECTION = "advice"
_OWN_SECTIONS = ("result", "rows")  # where another method says what it achieved
_KIN = {"umap": "tsne"}
_ON_PLAIN_AXES = ("robust", "lda", "select")  # their evidence speaks of components
_OTHER_QUESTIONS = ("factor", "cca", "multiview", "lda", "mixed")  # which plain PCA does not answer


def present_advice(
    advice: Advice, in_use: str, others: Sequence[Finding], *, clustered: bool
) -> Part:
    """`in_use` is the method of the report, which needs no command. `others` are its findings."""
    needless = {
        "cluster" if clustered else None,
        in_use,
        _KIN.get(in_use),
        "pca" if in_use in _OTHER_QUESTIONS else None,
    }
    if in_use == "kernel" and _says("good", others):
        needless.add("tsne")
    untried = [one for one in advice.recommendations if one.method not in needless]
    findings, lines = _findings(advice, in_use, needless, others), []
    said = " ".join(map(str, [*others, *findings]))
    for one in untried:
        if findings and one is advice.recommendations[0]:
            lead = tr("For {method}:", method=one.title)
        elif one.evidence:
            reason = one.benefit if one.evidence in said else _evidence(one, in_use)
            lead = sentences(tr("Consider {method}.", method=one.title), reason)
        else:
            continue
        lines += [terminal.paragraph(lead), f"  {one.command}"]
    return Part(
        findings=findings,
        sections=lambda: [_section(advice, untried, in_use)],
        text="\n".join(lines),
        json={"advice": advice.to_dict()},
    )


def _findings(
    advice: Advice, in_use: str, needless: Collection[str | None], others: Sequence[Finding]
) -> list[Finding]:
    """Approval is withheld beside a warning, and evidence that a finding has is not repeated.

    Long tails that a treatment would mend are no reason to try robust PCA first.
    """
    best = advice.recommendations[0]
    tones = {finding.tone for finding in others}
    told = any(best.evidence in str(finding) for finding in others)
    evidence = best.benefit if told or not best.evidence else _evidence(best, in_use)
    treatable = any(finding.section == "preprocessing" for finding in others)
    option = setting("method", best.method)
    outdone = (best.method, in_use) == ("tsne", "kernel") and _says("good", others)
    if (
        outdone
        or (best.method == "cluster" and told)
        or (best.method not in needless and any(option in str(found) for found in others))
        or (treatable and best.method == "robust" and "robust" not in needless)
    ):
        return []
    if best.method == "pca" and in_use in _OTHER_QUESTIONS:
        finding = Finding(tr("A linear method suits this table."), best.benefit, "good", _SECTION)
    elif best.method == in_use != "pca" and _says("warn", others):
        # The evidence is against plain PCA, and cannot vouch for a result that is in doubt.
        finding = Finding(tr("Plain PCA would not suit this table."), evidence, section=_SECTION)
    elif best.method in needless or (best.method, in_use) == ("stream", "pca"):
        headline = tr("This table suits {method}.", method=best.title)
        finding = Finding(headline, evidence, "good", _SECTION)
    elif best.method == "pca":
        enough = Finding(tr("Plain PCA may be enough."), best.benefit, section=_SECTION)
        return [] if _says("good", others) or treatable or "warn" in tones else [enough]
    elif best.method == "probabilistic":  # missing values do no harm, so this is no warning
        detail = sentences(
            best.evidence, tr("They are allowed for; {method} adds error bars.", method=best.title)
        )
        finding = Finding(tr("Consider {method}.", method=best.title), detail, section=_SECTION)
    else:
        finding = Finding(tr("Try {method}.", method=best.title), evidence, "warn", _SECTION)
    return [] if best.method == "pca" and (treatable or tones & {"warn", "bad"}) else [finding]


def _evidence(one: Recommendation, in_use: str) -> str:
    """Beside another method's components, it must say whose it means."""
    if in_use == "pca" or one.method not in _ON_PLAIN_AXES:
        return one.evidence
    return tr("In a plain PCA: {evidence}", evidence=one.evidence)


def _says(tone: str, findings: Sequence[Finding]) -> bool:
    """Whether the method's own result has a finding of this tone."""
    return any(found.tone == tone and found.section in _OWN_SECTIONS for found in findings)


def _section(advice: Advice, others: list[Recommendation], in_use: str) -> Section:
    blocks: list[Block] = []
    for one in others:
        first = one is advice.recommendations[0]
        headline = (
            tr("Try {method}.", method=one.title)
            if first
            else tr("Consider {method}.", method=one.title)
        )
        blocks += [
            Finding(headline, sentences(_evidence(one, in_use), one.benefit)),
            Code(one.command),
        ]
    rows: list[list[Cell]] = [
        [
            one.question,
            Badge(tr(REMEDIES[one.method][0]), "warn") if one.method else None,
            one.found,
        ]
        for one in advice.evidence
    ]
    caption = tr("Measured on {n_sampled:,} rows.", n_sampled=advice.n_sampled)
    if in_use != "pca":
        caption = sentences(caption, tr("The components here are those of plain PCA."))
    grid = Grid([tr("Question"), tr("Calls for"), tr("Measured")], rows, "", caption)
    title = tr("Other methods")
    if any(one.method for one in advice.evidence):
        return Section(title, [*blocks, grid], id=_SECTION)
    calm = tr("No measurement calls for another method.")
    return Section(
        title, [*(blocks or [calm]), Details(tr("What was measured"), [grid])], id=_SECTION
    )
