"""Score or rebuild a table of any length with a saved model."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from eigenlens.errors import InputError, naming
from eigenlens.io.options import ReadOptions
from eigenlens.io.read import load_table, open_table
from eigenlens.io.stream import Progress, TableStream
from eigenlens.io.write import beside
from eigenlens.messages import tr, trn
from eigenlens.methods.chain import run_chain
from eigenlens.methods.scoring import output_names, rebuild_table
from eigenlens.persist.file import read_model
from eigenlens.persist.model import Model, schema_of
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


def scores_frame(
    table: Table, scores: np.ndarray, names: Sequence[str], columns: Mapping[str, np.ndarray]
) -> pl.DataFrame:
    """The identifiers, times and labels, then the scores, then the steps' columns."""
    idle = set(table.schema.names("constant", "empty"))
    frame = beside(pl.DataFrame([c for c in table.aside if c.name not in idle]), scores, names)
    for name, values in columns.items():
        frame = beside(frame, values[:, None], [name])
    return frame


def transform_table(model: Model, data: object, reading: ReadOptions | None = None) -> pl.DataFrame:
    """What `eigenlens transform` writes for a file, frame or array."""
    table = load_table(data, reading, schema=schema_of(model), keep_constant=True)
    return pl.concat(Transformer(model, open_table(table)).scores())


class Transformer:
    """The frames to write for a stream that was opened under the model's schema."""

    def __init__(self, model: Model, stream: TableStream) -> None:
        self._model, self._stream = model, stream
        self._unscored = 0

    @property
    def notes(self) -> tuple[str, ...]:
        """What the rows were like, once they have all been read."""
        if not self._unscored:
            return self._stream.notes
        empty = trn(
            "{n:,} row has no value at all, and was left blank.",
            "{n:,} rows have no value at all, and were left blank.",
            self._unscored,
        )
        return (*self._stream.notes, empty)

    def scores(self, progress: Progress = None) -> Iterator[pl.DataFrame]:
        """Each batch's scores, and what the model's steps add to them."""
        for batch in self._stream.batches(progress):
            rows = run_chain(self._model, batch)
            self._counted(rows.scores)
            yield scores_frame(rows.table, rows.scores, output_names(self._model), rows.columns)

    def rebuilt(self, progress: Progress = None) -> Iterator[pl.DataFrame]:
        """The table as it came, with each variable replaced by the model's value for it."""
        for table in self._stream.batches(progress):
            with naming(table.columns):
                values = self._counted(rebuild_table(self._model, table))
            columns = {cells.name: cells for cells in beside(table.aside, values, table.columns)}
            yield pl.DataFrame([columns[name] for name in self._stream.names if name in columns])

    def _counted(self, results: np.ndarray) -> np.ndarray:
        self._unscored += int(np.count_nonzero(np.isnan(results).all(axis=1)))
        return results
