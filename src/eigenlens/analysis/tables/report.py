"""The standard tables and the scales as a part of the report."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from eigenlens.analysis.tables import layout
from eigenlens.analysis.tables.result import StandardTables
from eigenlens.core.blocks import Floats
from eigenlens.diagnostics.reliability import Scale
from eigenlens.errors import listing
from eigenlens.messages import setting, tr
from eigenlens.methods.solution import FactorSolution
from eigenlens.report import terminal
from eigenlens.report.page import Block, Details, Finding, Section
from eigenlens.report.part import Part
from eigenlens.report.tabulation import Tabulation
from eigenlens.report.wording import interval, sentences

SCALES = "scales"
_MAX_VARIABLES, _MAX_CELLS = 300, 4000
_ENOUGH_ALPHA = 0.7


def tables_part(tables: StandardTables) -> Part:
    """Nothing for a method without such tables, or for a table too wide for a page of them."""
    solution = tables.solution
    if solution is None or len(tables.columns) > _MAX_VARIABLES:
        return Part()
    is_survey = bool(tables.scales) and tables.are_ratings
    reliability = layout.reliability_tables(tables, solution)[:1] if is_survey else []
    return Part(
        findings=[_reliability(tables, solution)] if is_survey else [],
        sections=lambda: [*_scale_sections(tables, solution), _section(tables, solution)],
        text="".join(terminal.table(replace(table.grid(), caption="")) for table in reliability),
        json={
            "tables": _json(tables, solution),
            "scales": [_scale_json(scale, tables, solution) for scale in tables.scales],
        },
    )


def _reliability(tables: StandardTables, solution: FactorSolution) -> Finding:
    scales = tables.scales
    alphas = sorted(np.nan_to_num([scale.alpha for scale in scales]))
    span = f"{alphas[0]:.2f}"
    if len(alphas) > 1:
        span = interval(span, f"{alphas[-1]:.2f}")
    details = []
    if weak := [solution.names[s.component] for s in scales if not s.alpha >= _ENOUGH_ALPHA]:
        details.append(tr("It is under the customary 0.7 for {scales}.", scales=listing(weak)))
    if turned := sorted(j for scale in scales for j in scale.items[scale.reversed]):
        items = listing((tables.labels[j] for j in turned), 12)
        details.append(tr("Taken as reversed: {items}.", items=items))
    headline = tr(
        "Grouped by their loadings, the items have a Cronbach's alpha of {alpha}.", alpha=span
    )
    return Finding(headline, sentences(*details), "warn" if weak else "plain", SCALES)


def _scale_sections(tables: StandardTables, solution: FactorSolution) -> list[Section]:
    if not (tables.factors or solution.rotation or tables.scales):
        return []
    blocks = [_shown(layout.sorted_loadings(tables, solution))]
    if reliability := layout.reliability_tables(tables, solution):
        blocks += [reliability[0].grid(), _folded(reliability[1])]
    return [Section(tr("Which variables belong together"), blocks, id=SCALES)]


def _section(tables: StandardTables, solution: FactorSolution) -> Section:
    listed = [] if tables.rows.sampled else [layout.descriptive_table(tables)]
    listed += [*layout.correlation_tables(tables), *layout.solution_tables(tables, solution)]
    about = tr(
        "These are the tables of results.xlsx, which {xlsx} writes.", xlsx=setting("xlsx", True)
    )
    return Section(tr("Standard tables"), [about, *map(_folded, listed)], id="tables")


def _folded(table: Tabulation) -> Details:
    return Details(table.title, [_shown(replace(table, title=""))])


def _shown(table: Tabulation) -> Block:
    if np.prod(table.shape) > _MAX_CELLS:
        return tr("This table is too large for the page, and is in the workbook.")
    return table.grid()


def _json(tables: StandardTables, solution: FactorSolution) -> dict[str, Any]:
    """Each list, and each matrix's rows, follow the columns that were used."""
    rotation, suitability = solution.rotation, tables.suitability
    arrays = {
        "correlations": tables.correlations,
        "kmo_by_variable": suitability.kmo_by_variable if suitability else None,
        "communalities": solution.communalities,
        "eigenvalues": solution.eigenvalues,
        "loadings": solution.unrotated.T,
        "rotated_loadings": rotation.loadings.T if rotation else None,
        "factor_correlations": rotation.correlations if rotation else None,
        "score_coefficients": layout.unit_coefficients(tables).T,
    }
    described = {} if tables.rows.sampled else asdict(tables.descriptives)
    return {name: _plain(values) for name, values in (described | arrays).items()}


def _scale_json(scale: Scale, tables: StandardTables, solution: FactorSolution) -> dict[str, Any]:
    items = np.array(tables.columns, object)[scale.items]
    return {
        "component": solution.names[scale.component],
        "items": items.tolist(),
        "reversed": items[scale.reversed].tolist(),
        "rows": scale.n_rows,
        "alpha": _plain(scale.alpha),
        "standardised_alpha": _plain(scale.standardised_alpha),
        "item_total": _plain(scale.item_total),
        "alpha_if_deleted": _plain(scale.alpha_if_deleted),
    }


def _plain(values: Floats | float | None) -> Any:
    """Numbers for JSON, which has no NaN."""
    if values is None:
        return None
    return np.where(np.isfinite(values), np.asarray(values, object), np.array(None)).tolist()
