"""The sentences on a PCA's stability, its suitability, its other columns and its target."""

from collections.abc import Sequence

from eigenlens.core.decomposition import Decomposition
from eigenlens.diagnostics.interpret.bootstrap import MIN_ROWS, Stability
from eigenlens.diagnostics.interpret.suitability import MAX_COLUMNS, Suitability
from eigenlens.diagnostics.interpret.supplementary import (
    SupplementaryCategory,
    SupplementaryVariable,
)
from eigenlens.diagnostics.interpret.target_signal import TargetFindings
from eigenlens.errors import listing
from eigenlens.messages import marked, setting, tr, trn
from eigenlens.report.page import Finding
from eigenlens.report.wording import interval, p_text, percentage, sentences, series, spoken

_MIN_PLOTTED = 0.4
_TELLING_SHARE = 0.3  # of a component's variance, for a label to be worth a finding
_SIGNIFICANT = 0.05
_RESAMPLINGS = {
    "rows": marked("95% intervals from {n_draws} bootstrap resamples of {n_groups:,} rows."),
    "groups": marked(
        "95% intervals from {n_draws} bootstrap resamples of {n_groups:,} groups of rows."
    ),
    "blocks": marked(
        "95% intervals from {n_draws} bootstrap resamples of {n_groups:,} blocks of rows."
    ),
    "too few rows": marked("No bootstrap is run on under {min_rows} rows."),
    "too large": marked("No bootstrap is run on a table this large both ways."),
}
_OBSTACLES = {
    "column count": marked(
        "KMO and Bartlett's test are unavailable: they take from 2 to {max_columns:,} varying "
        "columns."
    ),
    "too wide": marked(
        "KMO and Bartlett's test are unavailable: they need more rows than columns."
    ),
    "contradictory": marked(
        "KMO and Bartlett's test are unavailable: the missing values leave correlations that "
        "contradict each other."
    ),
    "singular": marked(
        "KMO and Bartlett's test are unavailable: some columns are exact combinations of others, "
        "which does PCA itself no harm."
    ),
}


def bootstrap_method(stability: Stability) -> str:
    """Where the intervals come from, or why there are none."""
    template = _RESAMPLINGS[stability.resampling]
    return tr(template, n_draws=stability.draws, n_groups=stability.n_groups, min_rows=MIN_ROWS)


def first_tie(stability: Stability) -> str:
    """A warning on the first components that the data cannot tell apart; empty if none tie."""
    if not stability.ties:
        return ""
    names = [f"PC{i + 1}" for i in stability.ties[0]]
    return tr(
        "{components} are too close in variance for these rows to tell apart, so their separate "
        "directions are arbitrary: read them together, or rotate them.",
        components=series(names) if len(names) < 4 else interval(names[0], names[-1]),
    )


def variable_sentence(variable: SupplementaryVariable, names: Sequence[str]) -> str:
    """The component that a supplementary variable follows best."""
    i = int(variable.cos2.argmax())
    return tr(
        "The column {name} follows {component} most closely (r = {correlation:.2f}).",
        name=variable.name,
        component=names[i],
        correlation=variable.correlations[i],
    )


def category_sentence(category: SupplementaryCategory, names: Sequence[str]) -> str:
    """The component that parts a category's levels best."""
    if category.p_value >= _SIGNIFICANT:
        return tr(
            "On these {n_rows:,} rows, the levels of {name} differ by no more than chance gives.",
            n_rows=category.n_rows,
            name=category.name,
        )
    i = int(category.eta2.argmax())
    order = category.centres[:, i].argsort()
    return tr(
        "The column {name} accounts for {share} of {component}, on which {highest} scores highest "
        "and {lowest} lowest.",
        name=category.name,
        share=percentage(category.eta2[i]),
        component=names[i],
        highest=category.levels[order[-1]],
        lowest=category.levels[order[0]],
    )


def suitability_sentences(found: Suitability) -> list[str]:
    """Whether PCA suits the table, then its most collinear columns."""
    if not found.collinear:
        return [_suitability(found)]
    pair = found.collinear[0]
    closest = tr(
        "The most collinear columns are {first} and {second} (r = {correlation:.3f}).",
        first=pair.first,
        second=pair.second,
        correlation=pair.correlation,
    )
    return [_suitability(found), closest]


def suitability_warnings(found: Suitability) -> list[Finding]:
    """That the columns are uncorrelated, if so."""
    uncorrelated = found.bartlett is not None and found.bartlett.p_value > _SIGNIFICANT
    return [Finding(_suitability(found), "", "warn")] if uncorrelated else []


def label_findings(
    variables: Sequence[SupplementaryVariable],
    categories: Sequence[SupplementaryCategory],
    names: Sequence[str],
    n_rows: int,
    section: str,
) -> list[Finding]:
    """The column outside the fit that the components show best, if most rows bear that out."""
    placed: list[tuple[SupplementaryCategory | SupplementaryVariable, float, str]] = [
        *((c, float(c.eta2.max()), category_sentence(c, names)) for c in categories),
        *((v, float(v.cos2.max()), variable_sentence(v, names)) for v in variables),
    ]
    telling = [
        (share, sentence)
        for label, share, sentence in placed
        if share >= _TELLING_SHARE and label.p_value < _SIGNIFICANT and 2 * label.n_rows >= n_rows
    ]
    return [Finding(max(telling)[1], section=section)] if telling else []


def band_sentence(found: TargetFindings, labels: Sequence[str], *, spectral: bool) -> str:
    """The column, or the band of a spectrum, that follows a quantity best; empty if none does."""
    if (band := found.band) is None:
        return ""
    about = {"target": found.name, "correlation": band.correlation}
    if spectral and len(names := labels[band.span]) > 1:
        return tr(
            "{target} follows the band from {first} to {last} most closely (r = {correlation:.2f} "
            "at {peak}).",
            first=names[0],
            last=names[-1],
            peak=labels[band.peak],
            **about,
        )
    return tr(
        "Of the columns, {target} follows {column} most closely (r = {correlation:.2f}).",
        column=spoken(labels[band.peak]),
        **about,
    )


def score_plot_notes(model: Decomposition, section: str) -> list[Finding]:
    """That a plot of PC1 and PC2 shows little of the variance, if so."""
    shown = float(model.ratios[:2].sum())
    if model.k < 2 or shown >= _MIN_PLOTTED:
        return []
    headline = tr(
        "A plot of PC1 and PC2 shows only {share} of the variance.", share=percentage(shown)
    )
    return [Finding(headline, tr("Rows that lie close in it may still differ."), section=section)]


def target_warnings(found: TargetFindings, *, too_few: bool) -> list[Finding]:
    """Columns that give the target away, and, if `too_few` were kept, a direction that holds it."""
    warnings = [_leak(found)] if found.leaks else []
    return [*warnings, _missed_direction(found)] if found.missed and too_few else warnings


def target_summary(found: TargetFindings, *, too_few: bool) -> str:
    """The warnings on a target, or else how much of it the components explain."""
    explained = tr(
        "The kept components explain {share} of {target}.",
        share=percentage(found.kept),
        target=found.name,
    )
    return "\n".join(map(str, target_warnings(found, too_few=too_few))) or explained


def _suitability(found: Suitability) -> str:
    if found.kmo is None or found.bartlett is None:
        return tr(_OBSTACLES[str(found.obstacle)], max_columns=MAX_COLUMNS)
    p_value = found.bartlett.p_value
    if p_value > _SIGNIFICANT:
        template = marked(
            "The columns show no clear correlation (Bartlett's test, {p_value}), so PCA has "
            "little to summarise."
        )
    elif found.n_columns == 2:
        template = marked("The two columns are correlated (Bartlett's test, {p_value}).")
    elif found.kmo >= 0.8:
        template = marked(
            "The columns are correlated and share much, so PCA suits them well (KMO {kmo:.2f}; "
            "Bartlett's test, {p_value})."
        )
    elif found.kmo >= 0.5:
        template = marked(
            "The columns are correlated and share enough for PCA (KMO {kmo:.2f}; Bartlett's test, "
            "{p_value})."
        )
    else:
        template = marked(
            "The columns are correlated but in pairs more than as a group, so components may be "
            "hard to interpret (KMO {kmo:.2f}; Bartlett's test, {p_value})."
        )
    verdict = tr(template, kmo=found.kmo, p_value=p_text(p_value))
    sample = tr("Both come from {n_rows:,} of the rows.", n_rows=found.n_rows)
    return sentences(verdict, sample if found.sampled else "")


def _leak(found: TargetFindings) -> Finding:
    n = len(found.leaks)
    names = series(found.leaks) if n <= 5 else listing(found.leaks)
    if found.jointly and n > 1:
        headline = tr(
            "{columns} together reproduce {target} almost exactly.",
            columns=names,
            target=found.name,
        )
    else:
        headline = trn(
            "{columns} reproduces {target} almost exactly.",
            "{columns} each reproduce {target} almost exactly.",
            n,
            columns=names,
            target=found.name,
        )
    detail = trn(
        "Unless it will be known whenever {target} is to be predicted, exclude it, or any score "
        "on this task is too good.",
        "Unless they will be known whenever {target} is to be predicted, exclude them, or any "
        "score on this task is too good.",
        n,
        target=found.name,
    )
    return Finding(headline, detail, "warn")


def _missed_direction(found: TargetFindings) -> Finding:
    lost = found.missed[0]
    headline = tr(
        "The discarded {component} explains {share} of {target}, against {kept_share} for all the "
        "kept components.",
        component=lost.label,
        share=percentage(lost.target_share),
        target=found.name,
        kept_share=percentage(found.kept),
    )
    detail = tr(
        "It is {description}, with only {share} of the variance. Choose k by the task ({setting}).",
        description=lost.phrase,
        share=percentage(lost.variance_share),
        setting=setting("n_components", "task"),
    )
    return Finding(headline, detail, "warn")
