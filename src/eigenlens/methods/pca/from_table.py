"""Fit a PCA to a table of any length, and say what was done."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eigenlens.core.decomposition import Decomposition
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.rules import DATA_RULES, USUAL_SHARE, NComponents, checked_n_components
from eigenlens.errors import listing, naming
from eigenlens.io.stream import Progress, TableStream
from eigenlens.messages import setting, tr
from eigenlens.persist.model import Model
from eigenlens.preprocess.tables import treatments_of
from eigenlens.table.schema import Schema
from eigenlens.table.tags import TagList, read_tags, table_tags


@dataclass(frozen=True, eq=False)
class TableFit:
    """A model of kind "PCA", and what its table was like."""

    model: Model[Decomposition]
    schema: Schema
    n_rows: int
    missing_cells: int
    notes: tuple[str, ...]

    @property
    def fitted(self) -> Decomposition:
        return self.model.fitted

    def to_dict(self) -> dict[str, Any]:
        """The summary that `--json` prints."""
        used = list(self.schema.measurements)
        return {
            "rows": self.n_rows,
            "columns": {"used": used, "set_aside": self.schema.set_aside},
            "missing_cells": self.missing_cells,
            "scaled": self.fitted.scale is not None,
            "n_components": self.fitted.k,
            "explained_variance_ratio": self.fitted.ratios.tolist(),
            "reconstruction_error": self.fitted.unexplained,
            "notes": list(self.notes),
        }


def fit_table(
    stream: TableStream,
    n_components: NComponents = USUAL_SHARE,
    *,
    scale: bool = True,
    max_components: int | None = None,
    target: str | None = None,
    metric: Any = None,
    tags: TagList | None = None,
    progress: Progress = None,
) -> TableFit:
    """Fit a small table in memory and a large one in bounded memory, a clean file in one pass."""
    n_components = checked_n_components(n_components)
    if tags is not None:
        read_tags(tags, stream.names)  # a wrong list should fail before a long fit
    count = n_components
    if n_components in DATA_RULES:
        from eigenlens.diagnostics.choose_k.api import settled_n_components

        count = settled_n_components(
            stream,
            n_components,
            scale=scale,
            max_components=max_components,
            target=target,
            metric=metric,
        )

    def fit(data: Any, columns: tuple[str, ...]) -> Decomposition:
        with naming(columns):
            return fit_pca(data, count, scale=scale, max_components=max_components)

    if stream.small:
        fitted = fit(stream.read(progress).values, stream.columns)
    else:
        fitted = stream.fit(fit, progress)
    schema, columns = stream.schema, stream.columns
    params = {"n_components": n_components, "scale": scale, "max_components": max_components}
    model = Model("PCA", params, fitted, len(columns), columns, schema, table_tags(schema, tags))
    model = replace(model, preprocessing=treatments_of(stream))
    notes = (*stream.notes, *_table_notes(stream, fitted), *fitted.notes)
    return TableFit(model, schema, stream.n_rows, stream.missing_cells, notes)


def _table_notes(stream: TableStream, fitted: Decomposition) -> Iterator[str]:
    shares = stream.missing_counts / stream.n_rows
    if len(thin := np.flatnonzero(shares > 0.5)):
        named = listing((f"{stream.columns[j]!r} ({shares[j]:.0%})" for j in thin), 10)
        yield tr("Mostly missing, so their loadings rest on few rows: {named}.", named=named)
    if stream.schema.positional and stream.n_rows < len(stream.columns) and _lies_sideways(fitted):
        yield tr(
            "Rows differ in size far more than columns; if each is a variable: {transpose}.",
            transpose=setting("transpose", True),
        )


def _lies_sideways(fitted: Decomposition) -> bool:
    """Variables of different sizes, laid out as rows, make every column a copy of the next."""
    alike = np.ptp(fitted.mean) < 0.1 * np.abs(fitted.mean).max()
    return bool(alike and fitted.ratios[0] > 0.99)
