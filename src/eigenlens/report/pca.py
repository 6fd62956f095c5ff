"""A PCA's headline numbers, findings, terminal text and JSON."""

import math
from dataclasses import asdict
from typing import Any

from eigenlens.analysis.describe import Component
from eigenlens.analysis.unusual import UnusualRow
from eigenlens.analysis.wording import components, percentage, series
from eigenlens.report import terminal
from eigenlens.report.grid import Cell, Figures, Grid, Tone, counted, number, percent
from eigenlens.report.page import Fact, Finding, Section
from eigenlens.report.part import Part
from eigenlens.report.study import COUNT, MEANING, ROWS, TRUST, UNUSUAL, Study
from eigenlens.report.view import View

_MOST_LISTED = 10
_LONGEST_HEADLINE = 70
_TELLING_SHARE = 0.3  # of a component's variance, for a label to be worth a finding


def pca_part(study: Study, view: View) -> Part:
    """Present a PCA."""
    return Part(
        name="pca",
        result=study,
        facts=_facts(study, view),
        findings=[
            _count(study),
            _meaning(study),
            *_labels(study),
            *_cautions(study),
            _unusual(study, view),
            _verdict(study),
        ],
        sections=lambda: _sections(study, view),
        text=_text(study),
        json=_json(study, view),
        columns=study.columns,
    )


def _sections(study: Study, view: View) -> list[Section]:
    from eigenlens.report import pca_components, pca_model, pca_rows
    from eigenlens.report.plots import Plots

    plots = Plots(view, study)
    return [
        *pca_components.sections(study, plots),
        *pca_rows.sections(study, view, plots),
        *pca_model.sections(study, plots),
    ]


def _facts(study: Study, view: View) -> list[Fact]:
    fit, statuses = study.fit, [item.status for item in study.checklist.items]
    checked, failed = len(statuses) - statuses.count("not checked"), statuses.count("fail")
    return [
        Fact(f"{fit.k:,}", f"{'component' if fit.k == 1 else 'components'} kept"),
        Fact(percent(1 - fit.unexplained), "of the variance"),
        Fact(f"{study.n_flagged:,}", f"unusual of {counted(view.n_rows, 'row')}"),
        Fact(f"{failed} of {checked}", "checks failed", "bad")
        if failed
        else Fact("Passes", "the checklist", "good"),
    ]


def _count(study: Study) -> Finding:
    fit, choice = study.fit, study.choice
    headline = (
        f"{components(fit.k)} {'holds' if fit.k == 1 else 'hold'} {percent(1 - fit.unexplained)} "
        f"of the variance in {counted(len(fit.mean), 'column')}."
    )
    detail = "That is also the recommended number."
    if choice.k != fit.k:
        known = choice.k <= len(choice.ratios)
        kept = f", for {percentage(float(choice.ratios[: choice.k].sum()))}" if known else ""
        detail = f"The recommended number is {choice.k}{kept} (-k {choice.k})."
    return Finding(headline, detail, section=COUNT)


def _meaning(study: Study) -> Finding:
    found = study.interpretation
    described = found.rotated.components if found.rotated else found.components
    first, *others = described
    headline = f"The main pattern, {first.title}, holds {percentage(first.share)}"
    if len(first.phrase) > _LONGEST_HEADLINE:
        return Finding(f"{headline}:", f"{first.phrase}.", section=MEANING)
    second = "".join(f"{c.title} holds {percentage(c.share)}: {c.phrase}." for c in others[:1])
    return Finding(f"{headline}: {first.phrase}.", second, section=MEANING)


def _labels(study: Study) -> list[Finding]:
    found = study.interpretation
    placed = [(float(c.eta2.max()), c.sentence) for c in found.categories]
    placed += [(float(v.cos2.max()), v.sentence) for v in found.supplementary]
    held, sentence = max(placed, default=(0.0, ""))
    return [Finding(f"The column {sentence}", section=ROWS)] if held >= _TELLING_SHARE else []


def _cautions(study: Study) -> list[Finding]:
    """Each warning's first sentence is its headline."""
    found = study.interpretation
    sentences = [*(found.target.sentences if found.target else ()), *found.suitability.cautions]
    sentences += [f"{note[:1].upper()}{note[1:].rstrip('.')}." for note in study.fit.notes]
    if study.is_spectrum and study.fit.scale is not None:
        sentences.append(
            "The columns look like a spectrum. Standardising magnifies its noisy parts; if they "
            "share one unit, turn it off (--no-scale)."
        )
    split = (sentence.partition(". ") for sentence in sentences)
    return [Finding(first + stop.strip(), rest, "warn") for first, stop, rest in split]


def _unusual(study: Study, view: View) -> Finding:
    unusual, count, n_rows = study.unusual, study.n_flagged, study.fit.n_rows
    if not count or not unusual.rows:
        unlimited = unusual.t2_limit is None and unusual.spe_limit is None
        return Finding(unusual.sentence, tone="plain" if unlimited else "good", section=UNUSUAL)
    expected = unusual.expected / len(unusual.flagged) * n_rows
    chance = f"about {expected:,.0f}" if expected >= 0.75 else "none or one"
    rows = f"{count:,} of {view.n_rows:,} rows {'is' if count == 1 else 'are'}"
    headline = f"{rows} unusual, where chance would give {chance}."
    worst = unusual.rows[0]
    detail = f"The furthest out is {view.name(worst.position)}: {worst.causes[0]}."
    many = count > expected + 3 * math.sqrt(expected) + 1
    tone: Tone = "warn" if many or excess(study, worst) > 3 else "plain"
    return Finding(headline, detail, tone, UNUSUAL)


def excess(study: Study, row: UnusualRow) -> float:
    """How many times its limit a row's T² or SPE is, whichever is more."""
    limits = study.unusual.t2_limit or math.inf, study.unusual.spe_limit or math.inf
    return max(row.t2 / limits[0], row.spe / limits[1])


def _verdict(study: Study) -> Finding:
    failed = [item for item in study.checklist.items if item.status == "fail"]
    if not failed:
        return Finding("The model passes the deployment checklist.", "", "good", TRUST)
    noun = "check" if len(failed) == 1 else "checks"
    numbers = f"{noun} {series(item.number for item in failed)}"
    headline = f"The model is not ready to deploy: it fails {numbers}."
    return Finding(headline, f"{failed[0].measured} {failed[0].action}", "bad", TRUST)


def _text(study: Study) -> str:
    fit, found = study.fit, study.interpretation
    described = [*found.components[:5], *(found.rotated.components[:5] if found.rotated else ())]
    kept = f"Kept k = {fit.k}; reconstruction error {fit.unexplained:.4f}."
    return "\n\n".join(
        [
            terminal.table(_variances(study)),
            f"{kept}\n{terminal.paragraph(' '.join(study.recommendation))}",
            "\n".join(["Leading columns and their loadings", *map(_leaders, described)]),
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
    listed = sorted({*range(min(fit.k + 2, len(shares), _MOST_LISTED)), fit.k - 1})
    rows: list[list[Cell]] = []
    for i in listed:
        if i and i - 1 not in listed:
            rows.append(["…", "", "", "", ""])
        share, reached = (Figures(percent(s, 2)) for s in (shares[i], shares[: i + 1].sum()))
        variance = Figures(number(shares[i] * fit.total_variance))
        rows.append([f"PC{i + 1}", variance, share, reached, "kept" if i < fit.k else ""])
    return Grid(["Component", "Eigenvalue", "Variance", "Cumulative", ""], rows)


def _json(study: Study, view: View) -> dict[str, Any]:
    found, unusual = study.interpretation, study.unusual
    rotated = found.rotated.components if found.rotated else ()
    worst = [
        {"name": view.name(row.position), "t2": row.t2, "spe": row.spe}
        | {"causes": [asdict(cause) for cause in row.causes]}
        for row in unusual.rows
    ]
    limits = {"alpha": unusual.alpha, "t2_limit": unusual.t2_limit, "spe_limit": unusual.spe_limit}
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
