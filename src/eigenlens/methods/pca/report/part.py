"""A PCA as a part of an analysis, with its terminal text and JSON."""

from dataclasses import asdict
from typing import Any

from eigenlens.diagnostics.interpret.describe import Component
from eigenlens.diagnostics.outliers.unusual import ALPHA
from eigenlens.messages import tr
from eigenlens.methods.pca.report.findings import facts, findings
from eigenlens.methods.pca.report.study import Study
from eigenlens.report import terminal
from eigenlens.report.grid import Cell, Figures, Grid, number, percent
from eigenlens.report.page import Chart, Section
from eigenlens.report.part import Part
from eigenlens.report.plots.view import View
from eigenlens.report.wording import sentences

_MAX_LISTED = 10


def pca_part(study: Study, view: View) -> Part:
    """Present a PCA."""
    return Part(
        facts=facts(study, view),
        findings=findings(study, view),
        sections=lambda: _sections(study, view),
        text=_text(study),
        json=_json(study),
        cover=lambda: _cover(study, view),
    )


def _sections(study: Study, view: View) -> list[Section]:
    from eigenlens.methods.pca.report import components as pca_components
    from eigenlens.methods.pca.report import model as pca_model
    from eigenlens.methods.pca.report import rows as pca_rows
    from eigenlens.methods.plots import Plots

    plots = Plots(view, study)
    return [
        *pca_components.sections(study, plots),
        *pca_rows.sections(study, view, plots),
        *pca_model.sections(study, plots),
    ]


def _cover(study: Study, view: View) -> Chart:
    from eigenlens.methods.pca.report.rows import score_chart

    return score_chart(study, view)


def _text(study: Study) -> str:
    fit, found = study.fit, study.interpretation
    described = [*found.components[:5], *(found.rotated.components[:5] if found.rotated else ())]
    kept = tr(
        "Kept k = {k}; reconstruction error {unexplained:.4f}.",
        k=fit.k,
        unexplained=fit.unexplained,
    )
    return "\n\n".join(
        [
            terminal.table(_variances(study)),
            f"{kept}\n{terminal.paragraph(sentences(*study.recommendation))}",
            "\n".join([tr("Leading columns and their loadings"), *map(_leaders, described)]),
        ]
    )


def _leaders(component: Component) -> str:
    """A line breaks between columns, and never between a column and its loading."""
    glue = "\N{NO-BREAK SPACE}"
    digits = (
        "2f" if 0.1 < max((abs(c.loading) for c in component.leading), default=1) < 1e4 else "3g"
    )
    pairs = (f"{c.label} {c.loading:+.{digits}}".replace(" ", glue) for c in component.leading)
    return terminal.paragraph(", ".join(pairs), f"{component.title}  ").replace(glue, " ")


def _variances(study: Study) -> Grid:
    fit, shares = study.fit, study.choice.ratios
    listed = sorted({*range(min(fit.k + 2, len(shares), _MAX_LISTED)), fit.k - 1})
    rows: list[list[Cell]] = []
    for i in listed:
        if i and i - 1 not in listed:
            rows.append(["…", "", "", "", ""])
        share, reached = (Figures(percent(s, 2)) for s in (shares[i], shares[: i + 1].sum()))
        variance = Figures(number(shares[i] * fit.total_variance))
        rows.append([f"PC{i + 1}", variance, share, reached, tr("kept") if i < fit.k else ""])
    return Grid([tr("Component"), tr("Eigenvalue"), tr("Variance"), tr("Cumulative"), ""], rows)


def _json(study: Study) -> dict[str, Any]:
    found, unusual = study.interpretation, study.unusual
    rotated = found.rotated.components if found.rotated else ()
    worst = [asdict(row) for row in unusual.rows]
    limits = {"alpha": ALPHA, "t2_limit": unusual.limits.t2, "spe_limit": unusual.limits.spe}
    bartlett = found.suitability.bartlett
    return {
        "explained_variance_ratio": study.fit.ratios.tolist(),
        "reconstruction_error": study.fit.unexplained,
        "explained_variance": study.fit.variances.tolist(),
        "components": [asdict(component) for component in (*found.components, *rotated)],
        "choice": study.choice.to_dict(),
        "unusual": {"count": study.n_flagged, **limits, "worst": worst},
        "suitability": {"kmo": found.suitability.kmo, "bartlett": bartlett and asdict(bartlett)},
        "checklist": study.checklist.to_dict(),
    }
