"""The report's sections on the model itself: how many components, and whether to trust it."""

from eigenlens.diagnostics.checklist.result import Checklist, Status
from eigenlens.messages import tr
from eigenlens.methods.pca.report.study import COUNT, TRUST, Study
from eigenlens.report.grid import Badge, Bar, Cell, Figures, Grid, Tone, number, percent
from eigenlens.report.page import Block, Bullets, Chart, Details, Finding, Section
from eigenlens.report.plots.accessor import Plots

_TONES: dict[Status, Tone] = {"pass": "good", "fail": "bad", "advice": "warn"}
_MAX_EIGENVALUES = 20


def sections(study: Study, plots: Plots) -> list[Section]:
    """The evidence for k, then the checklist."""
    return [Section(COUNT, _count(study, plots)), Section(TRUST, _trust(study))]


def _count(study: Study, plots: Plots) -> list[Block]:
    choice, (headline, why) = study.choice, study.recommendation
    reading = tr("The dotted line is this model.")
    if choice.holdout:
        reading += tr(
            " Held-out error is that of guessing hidden cells; once it rises, further components "
            "only fit noise."
        )
    if choice.task:
        reading += tr(
            " The task is to predict {target}, and higher is better.", target=choice.task.target
        )
    rules: list[list[Cell]] = [
        [vote.rule, vote.k, None if vote.share is None else Bar(vote.share), vote.note]
        for vote in choice.votes
    ]
    return [
        Finding(headline, tr("{why} This model keeps {k}.", why=why, k=study.fit.k)),
        Chart(
            plots.scree(), "Scree plot", tr("Where the bars level off, the rest is mostly noise.")
        ),
        Chart(plots.against_k(), tr("What each further component brings"), reading),
        Details(tr("What each rule says"), [Grid(["Rule", "k", "Variance", "Note"], rules)]),
        Details("Eigenvalues", [_eigenvalues(study)]),
    ]


def _eigenvalues(study: Study) -> Grid:
    shares, stability = study.choice.ratios, study.interpretation.stability
    intervals = [Figures(f"{number(low)} to {number(high)}") for low, high in stability.eigenvalues]
    rows: list[list[Cell]] = [
        [
            f"PC{i + 1}" if i < study.fit.k else tr("PC{i} (not kept)", i=i + 1),
            share * study.fit.total_variance,
            intervals[i] if i < len(intervals) else None,
            Figures(percent(share, 2)),
            Bar(shares[: i + 1].sum()),
        ]
        for i, share in enumerate(shares[: min(study.fit.k + 3, _MAX_EIGENVALUES)])
    ]
    headers = ["Component", "Eigenvalue", "95% interval", "Variance", "Cumulative"]
    return Grid(headers, rows, caption=stability.method)


def _trust(study: Study) -> list[Block]:
    found = study.interpretation
    suitability = found.suitability
    sentences = [*suitability.sentences, *([str(found.target)] if found.target else ())]
    pairs: list[list[Cell]] = [
        [pair.first, pair.second, Figures(f"{pair.correlation:.3f}")]
        for pair in suitability.collinear
    ]
    collinear = Grid(["Column", "Nearly repeats", "Correlation"], pairs)
    return [
        _checklist(study.checklist),
        Bullets(sentences),
        Details(tr("The most collinear columns"), [collinear]) if len(pairs) > 1 else None,
    ]


def _checklist(checklist: Checklist) -> Grid:
    rows: list[list[Cell]] = [
        [
            f"{item.number}. {item.title}",
            Badge(item.status, _TONES.get(item.status, "plain")),
            f"{item.measured} {item.action}",
        ]
        for item in checklist.items
    ]
    return Grid(["Check", "Result", tr("What was measured, and what to do")], rows)
