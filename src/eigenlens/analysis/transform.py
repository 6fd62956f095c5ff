"""Score or rebuild a table of any length with a saved model."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np
import polars as pl

from eigenlens.errors import InputError, listing, naming
from eigenlens.io.stream import Progress, TableStream
from eigenlens.io.write import beside
from eigenlens.messages import tr, trn
from eigenlens.methods.apply import chain_frame, scored_batches
from eigenlens.methods.scoring import rebuild_table, unseen_levels
from eigenlens.persist.file import read_model
from eigenlens.persist.model import Model, schema_of
from eigenlens.preprocess.tables import TreatedStream
from eigenlens.preprocess.treatments import untreat
from eigenlens.table.emptiness import empty_columns, value_counts
from eigenlens.table.table import Table

_OTHER_COMMANDS = {"Monitor": "monitor run", "Forecaster": "forecast --load"}


def scoring_model(path: str) -> Model:
    """The model in a file, unless it is of a kind that gives no scores."""
    model = read_model(path)
    if hasattr(model.fitted, "scores"):
        return model
    if command := _OTHER_COMMANDS.get(model.kind):
        raise InputError(
            tr(
                "{path} holds a {kind} model, which gives no scores; use `eigenlens {command}`",
                path=path,
                kind=model.kind,
                command=command,
            )
        )
    raise InputError(
        tr(
            "{path} holds a {kind} model, which gives no scores; give one from `analyze` or `fit`",
            path=path,
            kind=model.kind,
        )
    )


class Transformer:
    """The frames to write for a stream that was opened under the model's schema."""

    def __init__(self, model: Model, stream: TableStream) -> None:
        self._model, self._stream = model, stream
        self._unscored = 0
        self._counts: Counter[str] = Counter()
        self._with_new_levels: set[str] = set()

    @property
    def notes(self) -> tuple[str, ...]:
        """What the rows were like, once they have all been read."""
        notes, schema = list(self._stream.notes), schema_of(self._model)
        inputs = schema.measurements
        counts = np.array([self._counts[name] for name in inputs])
        if counts.any() and (empty := list(compress(inputs, empty_columns(counts)))):
            notes.append(
                trn(
                    "{n:,} of {n_columns:,} columns has no value, or next to none, so the results "
                    "rest on the "
                    "others: {columns}.",
                    "{n:,} of {n_columns:,} columns have no value, or next to none, so the "
                    "results rest on the "
                    "others: {columns}.",
                    len(empty),
                    n_columns=len(inputs),
                    columns=listing(empty),
                )
            )
        if self._with_new_levels:
            notes.append(
                tr(
                    "Levels that the model never saw count as average. Check the spelling in "
                    "{columns}.",
                    columns=listing(sorted(self._with_new_levels)),
                )
            )
        if self._unscored:
            notes.append(
                trn(
                    "{n:,} row has no value at all, and was left blank.",
                    "{n:,} rows have no value at all, and were left blank.",
                    self._unscored,
                )
            )
        return tuple(notes)

    def scores(self, progress: Progress = None) -> Iterator[pl.DataFrame]:
        """Each batch's scores, and what the model's steps add to them."""
        for rows in scored_batches(self._model, self._stream, progress):
            self._counted(rows.table, rows.scores)
            yield chain_frame(self._model, rows)

    def bare_scores(self, progress: Progress = None) -> Iterator[np.ndarray]:
        """Each batch's scores alone, as an array."""
        for rows in scored_batches(replace(self._model, steps=()), self._stream, progress):
            yield self._counted(rows.table, rows.scores)

    def rebuilt(self, progress: Progress = None) -> Iterator[pl.DataFrame]:
        """The table as it came, with each variable replaced by the model's value for it."""
        for table in self.rebuilt_tables(progress):
            frame = beside(table.aside, table.values, table.columns)
            columns = {cells.name: cells for cells in frame}
            yield pl.DataFrame([columns[name] for name in self._stream.names if name in columns])

    def rebuilt_tables(self, progress: Progress = None) -> Iterator[Table]:
        """Each batch with the model's values, in the variables' own units."""
        treatments = self._model.preprocessing
        for table in TreatedStream(self._stream, treatments).batches(progress):
            with naming(table.columns):
                values = self._counted(table, rebuild_table(self._model, table))
            yield replace(table, values=untreat(treatments, values, table.columns))

    def _counted(self, table: Table, results: np.ndarray) -> np.ndarray:
        self._counts.update(dict(zip(table.columns, value_counts(table.values), strict=True)))
        self._with_new_levels.update(unseen_levels(self._model, table))
        self._unscored += int(np.count_nonzero(np.isnan(results).all(axis=1)))
        return results
