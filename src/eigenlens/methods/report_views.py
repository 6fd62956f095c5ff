"""The reports of CCA, multiple factor analysis, FAMD and LDA."""

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.diagnostics.interpret.quality import variable_quality
from eigenlens.messages import tr
from eigenlens.methods.cca.fit import CanonicalFit
from eigenlens.methods.mixed.fit import MixedFit
from eigenlens.methods.multiview.fit import MultiViewFit, Views
from eigenlens.methods.report import RESULT, Loadings, Shown, Story
from eigenlens.methods.variates import DiscriminantFit
from eigenlens.report.grid import Bar, Cell, Figures, Grid, counted, percent
from eigenlens.report.page import Block, Chart, Fact, Finding
from eigenlens.report.wording import components, percentage, series
from eigenlens.table.table import Table

_MAX_LISTED, _MAX_COMPARED, _MAX_LEVELS = 10, 4, 12


def canonical_story(fit: CanonicalFit, shown: Shown, views: Views, held_out: Floats) -> Story:
    """How well the views agree, on the fitted rows and on held-out ones."""
    (first, ours), (second, theirs) = views.items()
    sides = [
        Loadings(variates.loadings, [shown.labels[j] for j in view], "")
        for variates, view in ((fit.first, ours), (fit.second, theirs))
    ]
    listed: list[list[Cell]] = [
        [
            name,
            Figures(f"{fit.correlations[i]:.3f}"),
            Figures(f"{held_out[i]:z.3f}"),
            *(side.leaders(i, 34) for side in sides),
        ]
        for i, name in enumerate(shown.names[:_MAX_LISTED])
    ]
    ridge = (
        tr(" The views were regularised by {regularization:g}.", regularization=fit.regularization)
        if fit.regularization
        else ""
    )

    def partners(table: Table, _: Floats) -> dict[str, np.ndarray]:
        scores = fit.second.scores(table.values[:, list(theirs)])
        return {f"{name}_second": scores[:, i] for i, name in enumerate(shown.names)}

    def charts() -> list[Block]:
        from eigenlens.report.plots.scores import score_map

        partner = partners(shown.table, shown.scores)["CV1_second"]
        points = np.column_stack([shown.scores[:, 0], partner])
        cloud = shown.cloud(points, [f"CV1 of {first}", f"CV1 of {second}"])
        figure = score_map(cloud, shown.colouring, confidence=None)
        return [
            Chart(
                figure, tr("The first pair"), tr("The nearer a line, the better the views agree.")
            )
        ]

    return Story(
        tr("Canonical correlation analysis"),
        tr(
            "The two views are “{first}” and “{second}”. Each pair is one combination of each "
            "view's columns, chosen to correlate as much as they can. The model scores the "
            "first.{ridge}",
            first=first,
            second=second,
            ridge=ridge,
        ),
        [
            Finding(
                tr(
                    "The two views correlate by {correlations:.2f} at best.",
                    correlations=fit.correlations[0],
                ),
                tr(
                    "On held-out rows that pair correlates by {held_out:z.2f}.",
                    held_out=held_out[0],
                ),
                "warn" if held_out[0] < fit.correlations[0] / 2 else "plain",
                RESULT,
            )
        ],
        [
            Fact(f"{fit.correlations[0]:.2f}", "first correlation"),
            Fact(f"{held_out[0]:z.2f}", "held out"),
        ],
        loadings=Loadings(
            np.hstack([side.values for side in sides]),
            [name for side in sides for name in side.variables],
            tr("Each column's correlation with its own view's variate."),
        ),
        grids=[Grid(["Pair", "Correlation", "Held out", first, second], listed)],
        charts=charts,
        json={
            "cca": {
                "correlations": fit.correlations.tolist(),
                "held_out_correlations": held_out.tolist(),
                "regularization": fit.regularization,
            }
        },
        columns=partners,
    )


def multiview_story(fit: MultiViewFit, shown: Shown) -> Story:
    """Which views carry each component."""
    shares, names = fit.contributions, shown.names[:_MAX_COMPARED]
    listed: list[list[Cell]] = [
        [view, len(columns), *(Bar(float(share)) for share in shares[: len(names), j])]
        for j, (view, columns) in enumerate(fit.views.items())
    ]
    agreement, n_views = float(fit.axes.variances[0]), len(fit.views)
    return Story(
        tr("Multiple factor analysis"),
        tr(
            "Each view is divided by the deviation of its own first component, so that none leads "
            "because it has more columns; then all share one PCA."
        ),
        [
            Finding(
                tr(
                    "{unexplained} of the variance of {n_views} views lies in {components}.",
                    unexplained=percent(1 - fit.axes.unexplained),
                    n_views=n_views,
                    components=components(fit.k),
                ),
                tr(
                    "The first eigenvalue is {agreement:.2f}: it would be {n_views} if all views "
                    "had the same leading direction, and 1 if they were unrelated.",
                    agreement=agreement,
                    n_views=n_views,
                ),
                section=RESULT,
            )
        ],
        [Fact(str(n_views), "views")],
        fit.axes.ratios,
        "weighted variance",
        Loadings(_correlations(fit), shown.labels, tr("Each column's correlation with each axis.")),
        [Grid(["View", "Columns", *names], listed, tr("Each view's share of each component"))],
        json={
            "reconstruction_error": fit.axes.unexplained,
            "multiview": {"contributions": dict(zip(fit.views, shares.T.tolist(), strict=True))},
        },
    )


def mixed_story(fit: MixedFit, shown: Shown) -> Story:
    """Which columns, and which levels, each component follows."""
    numeric = [name for j, name in enumerate(shown.labels) if j not in fit.categorical]
    levels = [
        f"{shown.labels[j]} = {level or '(empty)'}"
        for j, known in zip(fit.categorical, fit.levels, strict=True)
        for level in known
    ]
    starts = np.cumsum([len(numeric), *map(len, fit.levels)])
    echoes = [int(j) for j, known in zip(starts, fit.levels, strict=False) if len(known) == 2]
    ties = fit.associations[0]
    leading = [shown.labels[j] for j in np.argsort(-ties, kind="stable")[:3]]

    def charts() -> list[Block]:
        from eigenlens.report.plots.residuals import share_bars

        caption = tr("The squared correlation of a number, or the correlation ratio of a category.")
        return [
            Chart(
                share_bars(shown.labels, row, tr("Share of {name} explained", name=name)),
                f"What {name} follows",
                caption,
            )
            for name, row in zip(shown.names[:2], fit.associations, strict=False)
        ]

    return Story(
        tr("Factor analysis of mixed data"),
        tr(
            "Numbers are standardised and categories are coded so that every column has the same "
            "say. The levels are fixed: one that is new to the model counts as average."
        ),
        [
            Finding(
                tr(
                    "{unexplained} of the variance lies in {components}.",
                    unexplained=percent(1 - fit.axes.unexplained),
                    components=components(fit.k),
                ),
                tr(
                    "They draw on {numeric_columns} and {categorical_ones}.",
                    numeric_columns=counted(len(numeric), "numeric column"),
                    categorical_ones=counted(len(fit.levels), "categorical one"),
                ),
                section=RESULT,
            ),
            Finding(
                f"PC1, with {percentage(fit.axes.ratios[0])}, follows {series(leading)}.",
                section=RESULT,
            ),
        ],
        [Fact(f"{len(levels):,}", "levels")],
        fit.axes.ratios,
        loadings=Loadings(
            _correlations(fit),
            [*numeric, *levels],
            tr("Correlations of numbers, and of having a level. Of two levels, one is shown."),
            echoes,
        ),
        charts=charts,
        json={
            "reconstruction_error": fit.axes.unexplained,
            "mixed": {
                "levels": {
                    shown.labels[j]: list(known)
                    for j, known in zip(fit.categorical, fit.levels, strict=True)
                }
            },
        },
    )


def discriminant_story(fit: DiscriminantFit, shown: Shown, target: str, recalls: Floats) -> Story:
    """`recalls` is each class's share of held-out rows that lie nearest to its own centre."""
    listed: list[list[Cell]] = [
        [name, Bar(float(share))] for name, share in zip(fit.classes, recalls, strict=True)
    ]
    accuracy, chance = float(recalls.mean()), 1 / len(fit.classes)
    reduced = fit.n_principal < len(shown.labels)
    step = (
        tr(" They were sought in the first {components}.", components=components(fit.n_principal))
        if reduced
        else ""
    )
    return Story(
        tr("Linear discriminant analysis"),
        tr(
            "These directions part the classes of {target} best, however little variance they "
            "hold. Unlike PCA they use the labels, so judge them by held-out rows.{step}",
            target=target,
            step=step,
        ),
        [
            Finding(
                tr(
                    "{accuracy} of held-out rows lie nearest to their own {target}.",
                    accuracy=percentage(accuracy),
                    target=target,
                ),
                tr(
                    "Classes count equally, and guessing would give {chance}.",
                    chance=percentage(chance),
                ),
                "warn" if accuracy < chance + 0.1 else "plain",
                RESULT,
            )
        ],
        [Fact(percentage(accuracy), tr("placed right when held out"))],
        fit.ratios,
        "separation",
        Loadings(
            fit.variates.loadings, shown.labels, tr("Each column's correlation with each axis.")
        ),
        [Grid([target, tr("Held-out rows placed right")], listed[:_MAX_LEVELS], half=True)],
        json={"lda": {"classes": list(fit.classes), "balanced_accuracy": accuracy}},
    )


def _correlations(fit: MixedFit | MultiViewFit) -> Floats:
    return variable_quality(fit.axes).correlations
