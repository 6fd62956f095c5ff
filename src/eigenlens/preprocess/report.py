"""What a report says of preprocessing: what was done, or what is called for."""

from eigenlens.messages import setting, tr, trn
from eigenlens.preprocess.suggest import Suggestion
from eigenlens.preprocess.treatments import Treatments
from eigenlens.report import terminal
from eigenlens.report.page import Code, Finding, Section
from eigenlens.report.part import Part
from eigenlens.report.wording import percentage, sentences, series

_SECTION = "preprocessing"


def treatments_part(treatments: Treatments, *, clustered: bool) -> Part:
    """Say which steps came first, as every value in the report is a treated one."""
    if not (steps := list(map(str, treatments))):
        return Part(json={"preprocess": steps})
    detail = tr("Their values in this report are the treated ones. The saved model takes raw rows.")
    if clustered and all(treatment.by_cell for treatment in treatments):
        detail = sentences(detail, tr("Only the clusters' means are in the original units."))
    finding = Finding(tr("The variables were preprocessed: {steps}.", steps=series(steps)), detail)
    return Part(findings=[finding], json={"preprocess": steps})


def suggestion_part(suggestion: Suggestion, command: str, target: str | None) -> Part:
    """Present a suggestion with the command that follows it."""
    headline, evidence = _words(suggestion, target)
    finding = Finding(headline, evidence, section=_SECTION)
    return Part(
        findings=[finding],
        sections=lambda: [Section(tr("Preprocessing"), [finding, Code(command)], id=_SECTION)],
        text=f"{terminal.paragraph(headline)}\n  {command}",
        json={"suggested_preprocess": {"steps": list(suggestion.steps), "command": command}},
    )


def _words(found: Suggestion, target: str | None) -> tuple[str, str]:
    options = " ".join(setting("preprocess", step) for step in found.steps)
    if found.reason == "calibration":
        scaling = setting("scale", False) if found.scale is False else ""
        options = " ".join(filter(None, [setting("model", "pls"), options, scaling]))
        return tr("To calibrate {target}, try {options}.", target=target, options=options), tr(
            "A quick trial of the usual treatments of spectra gave PLS an R² of about {score:.2f} "
            "that way.",
            score=found.after,
        )
    headline = tr("Try {options}.", options=options)
    if found.reason == "shares":
        return headline, tr(
            "The columns are shares of a whole, which forces them to correlate negatively; their "
            "log-ratios are free of that."
        )
    if found.reason == "scatter":
        return headline, tr(
            "{share} of the spectra's variance is their offset and gain, as from scattered light. "
            "Unless their size is what you measure, this removes it.",
            share=percentage(found.before),
        )
    return headline, trn(
        "{n:,} column has a long upper tail, so its few large values steer the result; its "
        "skewness would fall from {before:.1f} to {after:.1f}.",
        "{n:,} columns have long upper tails, so their few large values steer the result; their "
        "median skewness would fall from {before:.1f} to {after:.1f}.",
        found.n_columns,
        before=found.before,
        after=found.after,
    )
