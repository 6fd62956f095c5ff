"""The rows, columns and errors that the pictures of an analysis draw, for any method."""

from collections.abc import Sequence
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np

from eigenlens.core.decomposition import Decomposition
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.folds import SAMPLE_ROWS, observed_columns
from eigenlens.diagnostics.checklist.axes import principal_axes, table_axes, traits_of
from eigenlens.diagnostics.interpret.quality import (
    safe_divide,
    score_correlations,
    variable_quality,
)
from eigenlens.diagnostics.interpret.suitability import dense_sample
from eigenlens.diagnostics.interpret.target_signal import TargetFindings, locate_signal
from eigenlens.diagnostics.outliers.unusual import Unusual, find_unusual
from eigenlens.errors import InputError
from eigenlens.messages import setting, tr
from eigenlens.methods.interface import Embedding
from eigenlens.methods.pca.report.study import Study
from eigenlens.report.grid import percent
from eigenlens.report.language import KeepsLanguage
from eigenlens.report.plots.cloud import Cloud, Colouring
from eigenlens.report.plots.view import View
from eigenlens.report.wording import column_labels
from eigenlens.table.table import Table
from eigenlens.table.tags import table_tags
from eigenlens.table.target import as_target

Pair = tuple[int, int]


class PlotData(KeepsLanguage):
    """Each is worked out from the result when a picture first needs it."""

    def __init__(self, view: View, result: Study | Embedding[object]) -> None:
        self._view, self._result = view, result

    @property
    def contribution_shares(self) -> np.ndarray:
        """Components by variables: the share of each component that a variable makes."""
        result = self._result
        if isinstance(result, Study) or traits_of(result.model).loadings is None:
            return variable_quality(self._principal[0]).contributions
        squares = self._loadings[0] ** 2
        return safe_divide(squares, squares.sum(axis=1, keepdims=True))

    @property
    def coordinates(self) -> Cloud:
        """The rows on every component; for a PCA on three at least, kept or not."""
        count = self._view.scores.shape[1]
        if isinstance(self._result, Study):
            count = max(count, self.dimensions)
        return self._rows(range(1, count + 1), count)

    @property
    def dimensions(self) -> int:
        """How many components can be drawn, kept or not: arrows need two, and a cube three."""
        return int(np.count_nonzero(self._three.variances))

    @property
    def _study(self) -> Study:
        if isinstance(self._result, Embedding):
            raise InputError(
                tr("this picture is for PCA alone; use {pca}", pca=setting("method", "pca"))
            )
        return self._result

    @cached_property
    def _principal(self) -> tuple[Decomposition, Table]:
        """The PCA that gives the scores, and the rows as it sees them."""
        result, table = self._result, self._view.table
        if isinstance(result, Study):
            return result.fit, table
        if result.model is None or not traits_of(result.model).rebuilds:
            raise InputError(tr("this picture needs a method that rebuilds rows from their scores"))
        axes = principal_axes(result.model, table)
        return axes.model, axes.code(table)

    @cached_property
    def _unusual(self) -> Unusual:
        if isinstance(self._result, Study):
            return self._result.unusual
        fit, table = self._principal
        return find_unusual(table, fit)

    def _labels(self, table: Table) -> list[str]:
        result = self._result
        if isinstance(result, Study):
            return result.labels
        return column_labels(
            table.columns, result.model.tags if result.model else table_tags(table.schema, None)
        )

    @property
    def _signal(self) -> TargetFindings | None:
        """How the columns go with the target, which no method changes."""
        if isinstance(self._result, Study):
            return self._result.interpretation.target
        table, name = self._view.table, self._result.target
        if name is None or not table.columns:
            return None
        target, axes = as_target(table.column(name), name), table_axes(table, scale=True)
        return locate_signal(axes, table.values, target, self._labels(table))

    def _correlations(self, components: Pair) -> Cloud:
        """Of the columns with two scores of any method; for a category, of each level."""
        result, table, rows = self._result, self._view.table, self._rows(components)
        assert isinstance(result, Embedding)
        if result.model is not None and traits_of(result.model).loadings is None:
            fit, table = self._principal
            chosen = variable_quality(fit).correlations[axis_positions(components, fit.k)]
            return Cloud(chosen.T, self._labels(table), rows.axis_labels)
        used = np.flatnonzero(np.isin(table.columns, result.columns))
        names = np.array(self._labels(table), object)[used].tolist()
        return Cloud(self._correlated(rows.points).T[used], names, rows.axis_labels)

    def _correlated(self, points: np.ndarray) -> np.ndarray:
        """Each column's correlation with each of these coordinates, on a sample of the rows."""
        table = self._view.table
        sample = dense_sample(table.n_rows, len(table.columns), SAMPLE_ROWS)
        return score_correlations(table.values[sample], points[sample])

    @property
    def _worst(self) -> list[int]:
        return self._result.worst if isinstance(self._result, Study) else []

    @property
    def _loadings(self) -> tuple[np.ndarray, Sequence[str], Sequence[str]]:
        result = self._result
        if isinstance(result, Study):
            names = [f"{c.label} {c.name}".strip() for c in result.interpretation.components]
            return result.fit.loadings, result.labels, names
        names = [
            " ".join(pair).strip()
            for pair in zip_longest(result.names, result.meanings, fillvalue="")
        ]
        if result.loadings is not None:
            return result.loadings.values, result.loadings.variables, names
        if result.model is None:
            raise InputError(tr("a map's axes mean nothing, so they have no loadings"))
        return self._correlated(self._view.scores), self._labels(self._view.table), names

    @cached_property
    def _three(self) -> Decomposition:
        """A model of one or two components leaves a picture short of axes, so find three."""
        fit, rows = self._study.fit, self._view.table.values
        most = min(3, rows.shape[0] - 1, int((~fit.constant).sum()))
        if most <= fit.k or not observed_columns(rows).all():
            return fit
        return fit_pca(rows, most, scale=fit.scale is not None)

    def _axes(self, components: Sequence[int]) -> tuple[Decomposition, list[int], list[str]]:
        fit, labels = self._study.fit, list(self._view.axis_labels)
        if max(components) > fit.k:
            fit = self._three
            labels += [
                tr("PC{number} ({share}, not kept)", number=i + 1, share=percent(fit.ratios[i]))
                for i in range(len(labels), fit.k)
            ]
        chosen = axis_positions(components, fit.k)
        return fit, chosen, [labels[i] for i in chosen]

    def _rows(self, components: Sequence[int], count: int = 2) -> Cloud:
        if len(components) != count:
            raise InputError(
                tr(
                    "this picture takes {count} components; got {components}",
                    count=count,
                    components=tuple(components),
                )
            )
        view, points = self._view, self._view.scores
        if isinstance(self._result, Study):
            fit, chosen, labels = self._axes(components)
            points = points if fit is self._result.fit else fit.scores(view.table.values)
        else:
            chosen = axis_positions(components, points.shape[1])
            labels = [view.axis_labels[i] for i in chosen]
        return Cloud(points[:, chosen], view.names, labels, self._worst)

    def _colour(self, color: Any) -> Colouring | None:
        column = self._view.column(color)
        return column and Colouring(self._view.heading(column[0]), column[1])


def has_eigenvalues(embedding: Embedding[object]) -> bool:
    """Whether the components compare with those of centred columns, as Kaiser's line needs."""
    traits = traits_of(embedding.model)
    return traits.rebuilds and traits.centres


def axis_positions(components: Sequence[int], k: int) -> list[int]:
    if k == 1 and tuple(components) == (1, 2):
        return [0]
    if not all(component in range(1, k + 1) for component in components):
        raise InputError(
            tr(
                "components must be numbers from 1 to {k}; got {components}",
                k=k,
                components=tuple(components),
            )
        )
    return [int(component) - 1 for component in components]
