"""The report of a ranking: the order, its formula, and what in it is arbitrary."""

from dataclasses import replace
from typing import Any

import numpy as np

from eigenlens.errors import listing
from eigenlens.messages import setting, tr, trn
from eigenlens.report import terminal
from eigenlens.report.grid import Grid
from eigenlens.report.page import Block, Chart, Code, Details, Finding, Section
from eigenlens.report.part import Part
from eigenlens.report.tabulation import Field, Tabulation, matrix_fields
from eigenlens.report.wording import percentage, row_label, row_labels, sentences, series
from eigenlens.tasks.rank.result import Ranking

_SECTION = "ranking"
_MAX_PRINTED, _MAX_DRAWN, _MAX_SHOWN = 10, 40, 400
_MAX_TERMS, _MAX_NAMED = 8, 5


def ranking_part(ranking: Ranking) -> Part:
    """Present a ranking."""
    top = replace(_listed(ranking, _MAX_PRINTED), caption="")
    return Part(
        findings=[_leaders(ranking), *_warnings(ranking)],
        sections=lambda: [_section(ranking)],
        text=f"{terminal.table(top)}\n{terminal.paragraph(formula(ranking))}",
        json={"ranking": _json(ranking)},
    )


def formula(ranking: Ranking) -> str:
    """The composite in terms of the columns of scores.csv."""
    terms = zip(ranking.weights, ranking.solution.names, strict=True)
    total = " ".join(f"{'-' if w < 0 else '+'} {abs(w):.4f} × {name}" for w, name in terms)
    return f"{tr('Composite')} = {total.removeprefix('+ ')}"


def ranking_table(ranking: Ranking, identity: list[Field], n_scores: int | None) -> Tabulation:
    """The rows in order, known by `identity`, with so many of their scores."""
    scores = matrix_fields(ranking.solution.names, ranking.scores.T)[:n_scores]
    fields = [Field(tr("Rank"), ranking.rank), *identity]
    fields += [Field(tr("Composite"), ranking.composite, "decimal"), *scores]
    caption = tr("Ranks were not resampled, as the table is too short or too large.")
    if intervals := ranking.intervals:
        fields += [Field(tr("Best rank"), intervals.best), Field(tr("Worst rank"), intervals.worst)]
        caption = tr(
            "The best and worst rank hold 95% of a row's ranks when the weights are learned anew "
            "from each of {n_draws} resamples of the rows.",
            n_draws=intervals.n_draws,
        )
    return Tabulation(tr("Ranking"), fields, sentences(caption, _rest(ranking, len(ranking.rank))))


def weight_tables(ranking: Ranking) -> list[Tabulation]:
    """The weights of the components, and those of the indicators that follow from them."""
    solution, weights = ranking.solution, ranking.indicator_weights
    components = [
        Field(tr("Component"), solution.names),
        Field(tr("Share of variance"), solution.shares, "percent"),
        Field(tr("Weight"), ranking.weights, "decimal"),
    ]
    better = [tr("More") if way > 0 else tr("Less") for way in ranking.directions]
    indicators = [
        Field(tr("Indicator"), ranking.labels),
        Field(tr("What is better"), better),
        Field(tr("Weight"), weights, "decimal"),
        Field(tr("Share of the weights"), np.abs(weights) / np.abs(weights).sum(), "percent"),
    ]
    caption = tr(
        "The composite is also the sum of the standardised indicators times these weights."
    )
    return [
        Tabulation(tr("Component weights"), components, formula(ranking)),
        Tabulation(tr("Indicator weights"), indicators, caption),
    ]


def row_names(ranking: Ranking, most: int | None = None) -> list[str]:
    """What the first rows are called."""
    places = ranking.places.tolist()
    labels = row_labels(ranking.table, places)
    return [row_label(labels, i) for i in range(len(places))[:most]]


def _listed(ranking: Ranking, most: int) -> Grid:
    n_scores = _MAX_TERMS if most > _MAX_PRINTED else 3
    table = ranking_table(ranking, [Field(tr("Row"), row_names(ranking, most))], n_scores)
    grid = table.grid(slice(most))
    if most < len(ranking.rank) == ranking.n_ranked:
        return replace(grid, caption=sentences(grid.caption, _rest(ranking, most)))
    return grid


def _rest(ranking: Ranking, n_listed: int) -> str:
    if n_listed >= ranking.n_ranked:
        return ""
    return tr(
        "The top of {n_ranked:,} rows is listed, and scores.csv has every row's rank.",
        n_ranked=ranking.n_ranked,
    )


def _leaders(ranking: Ranking) -> Finding:
    first, *following = row_names(ranking, 3)
    n_first = int(np.sum(ranking.rank == 1))
    headline = tr(
        "{row} ranks first of {n_ranked:,}, ahead of {following}.",
        row=first,
        n_ranked=ranking.n_ranked,
        following=series(following or [first]),
    )
    if n_first > 1:
        tied = listing(row_names(ranking, n_first))
        headline = tr(
            "{rows} rank first together, of {n_ranked:,}.", rows=tied, n_ranked=ranking.n_ranked
        )
    detail = ""
    if intervals := ranking.intervals:
        places = int(np.median(intervals.worst - intervals.best))
        detail = trn(
            "Under resampling, a typical row's best and worst rank are {n:,} place apart.",
            "Under resampling, a typical row's best and worst rank are {n:,} places apart.",
            places,
        )
    return Finding(headline, detail, section=_SECTION)


def _warnings(ranking: Ranking) -> list[Finding]:
    warnings = []
    if arbitrary := ranking.arbitrary:
        names = [ranking.solution.names[i] for i in arbitrary]
        headline = trn(
            "{components} mixes signs, so its direction is arbitrary.",
            "{components} mix signs, so their directions are arbitrary.",
            len(arbitrary),
            components=series(names) if len(names) <= _MAX_NAMED else listing(names),
        )
        weight = tr(
            "That is {share} of the composite's weight, on which a high score is not simply "
            "better.",
            share=percentage(np.abs(ranking.weights[arbitrary]).sum()),
        )
        remedy = tr(
            "Name any indicators for which less is better with {reverse}, or keep fewer "
            "components.",
            reverse=setting("reverse"),
        )
        if ranking.solution.rotation is None:
            turning = tr("{rotate} often helps.", rotate=setting("rotate", "varimax"))
            remedy = sentences(remedy, turning)
        warnings.append(Finding(headline, sentences(weight, remedy), "warn", _SECTION))
    if contrary := ranking.contrary:
        headline = tr(
            "A better value of {indicators} lowers the composite.",
            indicators=listing(ranking.labels[j] for j in contrary),
        )
        detail = tr(
            "The weights follow the correlations, and not what is wanted. Check that {reverse} "
            "names just the indicators for which less is better.",
            reverse=setting("reverse"),
        )
        warnings.append(Finding(headline, detail, "warn", _SECTION))
    return warnings


def _section(ranking: Ranking) -> Section:
    from eigenlens.report.plots.ranking import rank_chart

    about = tr(
        "The composite is the mean of the scores, weighted by their shares of the variance. Each "
        "component is signed so that its loadings sum to a positive number, with those of reversed "
        "indicators turned."
    )
    drawn, intervals = slice(_MAX_DRAWN), ranking.intervals
    spans = (intervals.best[drawn], intervals.worst[drawn]) if intervals else None
    figure = rank_chart(
        row_names(ranking, _MAX_DRAWN), ranking.composite[drawn], ranking.rank[drawn], spans
    )
    reading = tr("Rows whose lines overlap much could as well change places.") if spans else ""
    listed = _listed(ranking, _MAX_SHOWN)
    blocks: list[Block] = [
        about,
        Code(formula(ranking)),
        Chart(figure, tr("The top of the ranking"), reading),
        listed
        if len(listed.rows) <= _MAX_DRAWN
        else Details(tr("The ranking in numbers"), [listed]),
        *(replace(table.grid(slice(_MAX_SHOWN)), half=True) for table in weight_tables(ranking)),
    ]
    return Section(tr("Ranking"), blocks, id=_SECTION)


def _json(ranking: Ranking) -> dict[str, Any]:
    columns, names, intervals = ranking.table.columns, ranking.solution.names, ranking.intervals
    rows = [
        {
            "row": name,
            "position": int(ranking.places[i]),
            "composite": float(ranking.composite[i]),
            "rank": int(ranking.rank[i]),
            "rank_interval": intervals and [int(intervals.best[i]), int(intervals.worst[i])],
        }
        for i, name in enumerate(row_names(ranking, _MAX_SHOWN))
    ]
    return {
        "weights": dict(zip(names, ranking.weights.tolist(), strict=True)),
        "indicator_weights": dict(zip(columns, ranking.indicator_weights.tolist(), strict=True)),
        "reversed": [columns[j] for j in np.flatnonzero(ranking.directions < 0).tolist()],
        "arbitrary": [names[i] for i in ranking.arbitrary],
        "resamples": intervals.n_draws if intervals else 0,
        "ranked": ranking.n_ranked,
        "rows": rows,
    }
