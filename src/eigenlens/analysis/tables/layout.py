"""The standard tables, laid out and named as statistics packages print them."""

from collections.abc import Iterator, Sequence

import numpy as np

from eigenlens.analysis.tables.result import StandardTables
from eigenlens.core.blocks import Floats
from eigenlens.diagnostics.interpret.quality import safe_divide
from eigenlens.diagnostics.reliability import by_component
from eigenlens.messages import tr
from eigenlens.methods.solution import FactorSolution
from eigenlens.report.tabulation import Field, Style, Tabulation, matrix_fields
from eigenlens.report.wording import quotes_values, sentences

MAX_CORRELATED = 500
"""A sheet of more columns' correlations takes many seconds to write, and cannot be read."""


def descriptive_table(tables: StandardTables) -> Tabulation:
    """Each variable's count, mean, spread and range."""
    found = tables.descriptives
    headers = [tr("Mean"), tr("Standard deviation"), tr("Minimum"), tr("Maximum")]
    numbers = np.array([found.mean, found.deviation, found.minimum, found.maximum])
    if not quotes_values():  # the extremes are cells
        headers, numbers = headers[:2], numbers[:2]
    fields = [_variables(tables), Field("N", found.n), *matrix_fields(headers, numbers, "quantity")]
    return Tabulation(tr("Descriptive statistics"), fields, tr("Of the values that are present."))


def correlation_tables(tables: StandardTables) -> Iterator[Tabulation]:
    """The correlations, and KMO and Bartlett's test, where each exists."""
    if len(tables.columns) <= MAX_CORRELATED and (matrix := tables.correlations) is not None:
        caption = tr("Polychoric, each from the rows that have both answers.")
        if tables.polychoric is None:
            pearson = tr("Pearson's, each from the rows that have both values.")
            caption = sentences(pearson, _sampling(tables, len(tables.values)))
        yield _by_variable(tables, tr("Correlations"), tables.labels, matrix, caption)
    found = tables.suitability
    if found and found.bartlett and found.kmo_by_variable is not None:
        test = [
            Field("KMO", [found.kmo], "decimal"),
            Field(tr("Bartlett's χ²"), [found.bartlett.chi2], "decimal"),
            Field(tr("df"), [found.bartlett.dof]),
            Field("p", [found.bartlett.p_value], "p"),
            Field("N", [found.n_rows]),
        ]
        reading = tr("A KMO above 0.6 and a p below 0.05 are customary for going on.")
        caption = sentences(reading, _sampling(tables, found.n_rows))
        yield Tabulation(tr("KMO and Bartlett"), test, caption)
        caption = tr("A variable under 0.5 shares little with the others.")
        yield _by_variable(
            tables, tr("KMO by variable"), ["KMO"], found.kmo_by_variable[None], caption
        )


def solution_tables(tables: StandardTables, solution: FactorSolution) -> Iterator[Tabulation]:
    """From the communalities to the score coefficients."""
    caption = tr("The share of each variable's variance that is explained.")
    communalities = solution.communalities[None]
    yield _by_variable(tables, tr("Communalities"), [tr("Extraction")], communalities, caption)
    yield _variance_table(solution)
    title = tr("Factor matrix") if tables.factors else tr("Component matrix")
    caption = tr("The loadings before any rotation.")
    yield _by_variable(tables, title, solution.unrotated_names, solution.unrotated, caption)
    yield from _rotation_tables(tables, solution)
    caption = tr("Each score is the sum of the standardised variables times these.")
    if not (tables.factors or solution.rotation):
        yield _by_variable(
            tables, tr("Eigenvector coefficients"), solution.names, solution.coefficients, caption
        )
        caption = tr("These give scores of variance 1, from the standardised variables.")
    yield _by_variable(
        tables, tr("Score coefficients"), solution.names, unit_coefficients(tables), caption
    )


def unit_coefficients(tables: StandardTables) -> Floats:
    """The score coefficients, scaled for a plain PCA so that its scores have variance 1."""
    solution = tables.solution
    assert solution is not None
    if tables.factors or solution.rotation:
        return solution.coefficients
    return safe_divide(solution.coefficients, np.sqrt(solution.axes.variances)[:, None])


def sorted_loadings(tables: StandardTables, solution: FactorSolution) -> Tabulation:
    """The variables by the component that they belong to, without their small loadings."""
    loadings = solution.standard_loadings
    order = np.concatenate(by_component(loadings, tables.cutoff))
    shown = np.where(np.abs(loadings) >= tables.cutoff, loadings, np.nan)[:, order]
    fields = [
        Field(tr("Variable"), [tables.labels[j] for j in order]),
        *matrix_fields(solution.names, shown),
        Field(tr("Communality"), solution.communalities[order], "decimal"),
    ]
    caption = tr("Sorted by size. Loadings under {cutoff:g} are hidden.", cutoff=tables.cutoff)
    return Tabulation(tr("Sorted loadings"), fields, caption)


def reliability_tables(tables: StandardTables, solution: FactorSolution) -> list[Tabulation]:
    """Each scale's alpha, and then what each item does for it; nothing without scales."""
    if not (scales := tables.scales):
        return []
    labels = np.array(tables.labels, object)
    overall = [
        Field(tr("Scale"), [solution.names[scale.component] for scale in scales]),
        Field(tr("Items"), [len(scale.items) for scale in scales]),
        Field("N", [scale.n_rows for scale in scales]),
        Field(tr("Cronbach's alpha"), [scale.alpha for scale in scales], "decimal"),
        Field(tr("Standardised alpha"), [scale.standardised_alpha for scale in scales], "decimal"),
        Field(tr("Reversed items"), [", ".join(labels[s.items[s.reversed]]) for s in scales]),
    ]
    turned = np.concatenate([scale.reversed for scale in scales])
    correlations = np.concatenate([scale.item_total for scale in scales])
    without = np.concatenate([scale.alpha_if_deleted for scale in scales])
    items = [
        Field(tr("Item"), [label for scale in scales for label in labels[scale.items]]),
        Field(tr("Scale"), [solution.names[s.component] for s in scales for _ in s.items]),
        Field(tr("Reversed"), [tr("yes") if is_turned else None for is_turned in turned]),
        Field(tr("Item-total correlation"), correlations, "decimal"),
        Field(tr("Alpha if deleted"), without, "decimal"),
    ]
    caption = tr(
        "A scale has the items that load most on it, with reversed ones turned, in the rows that "
        "answer them all. An alpha of 0.7 is customarily enough."
    )
    if not tables.are_ratings:
        caption = sentences(caption, tr("Where their units differ, read the standardised alpha."))
    corrected = tr("Each item is correlated with the sum of its scale's other items.")
    return [
        Tabulation(tr("Reliability"), overall, caption),
        Tabulation(tr("Item statistics"), items, corrected),
    ]


def _variance_table(solution: FactorSolution) -> Tabulation:
    total, eigenvalues = solution.variances.sum(), solution.eigenvalues
    extracted = np.sum(solution.unrotated**2, axis=1)
    stages = [
        (eigenvalues, tr("Eigenvalue"), tr("% of variance"), tr("Cumulative %")),
        (extracted, tr("Extracted"), tr("Extracted %"), tr("Extracted cumulative %")),
    ]
    if solution.rotation:
        rotated = solution.shares * total
        stages.append((rotated, tr("Rotated"), tr("Rotated %"), tr("Rotated cumulative %")))
    fields = [Field(tr("Component"), np.arange(max(len(eigenvalues), len(extracted))) + 1)]
    for variances, *headers in stages:
        styles: list[Style] = ["decimal", "percent", "percent"]
        columns = variances, variances / total, variances.cumsum() / total
        fields += map(Field, headers, columns, styles)
    caption = tr("Extracted and rotated variances are sums of squared loadings.")
    if solution.rotation and solution.rotation.oblique:
        fields.pop()
        caption = tr("The rotated components correlate, so their variances overlap.")
    if eigenvalues.sum() < total * (1 - 1e-6):
        caption = sentences(caption, tr("Only the leading eigenvalues were computed."))
    return Tabulation(tr("Total variance explained"), fields, caption)


def _rotation_tables(tables: StandardTables, solution: FactorSolution) -> Iterator[Tabulation]:
    if (rotation := solution.rotation) is None:
        return
    names, method = solution.names, tables.params.rotate or "varimax"
    caption = tr("The loadings after {rotation} rotation.", rotation=method)
    if not rotation.oblique:
        title = tr("Rotated factor matrix") if tables.factors else tr("Rotated component matrix")
        yield _by_variable(tables, title, names, rotation.loadings, caption)
        return
    yield _by_variable(tables, tr("Pattern matrix"), names, rotation.loadings, caption)
    structure = rotation.correlations @ rotation.loadings
    caption = tr("The pattern times the correlations between its columns.")
    yield _by_variable(tables, tr("Structure matrix"), names, structure, caption)
    title = tr("Factor correlations") if tables.factors else tr("Component correlations")
    fields = [Field(tr("Component"), names), *matrix_fields(names, rotation.correlations)]
    yield Tabulation(title, fields, tr("An oblique rotation lets them correlate."))


def _by_variable(
    tables: StandardTables, title: str, names: Sequence[str], columns: Floats, caption: str
) -> Tabulation:
    return Tabulation(title, [_variables(tables), *matrix_fields(names, columns)], caption)


def _variables(tables: StandardTables) -> Field:
    return Field(tr("Variable"), tables.labels)


def _sampling(tables: StandardTables, n_used: int) -> str:
    if n_used >= tables.data.stream.n_rows:
        return ""
    return tr("This comes from {n_rows:,} of the rows.", n_rows=n_used)
