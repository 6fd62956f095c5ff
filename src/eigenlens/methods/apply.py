"""Put raw rows through a model's chain. scores.csv, `transform` and the service all do so here."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from eigenlens.core.blocks import dense
from eigenlens.errors import InputError
from eigenlens.io.options import ReadOptions
from eigenlens.io.read import load_table
from eigenlens.io.stream import Progress, TableStream
from eigenlens.io.write import beside, side_by_side
from eigenlens.messages import tr
from eigenlens.methods.chain import ScoredRows, lags_of, step_columns, unmasked
from eigenlens.methods.scoring import output_names, score_table
from eigenlens.persist.model import Model, schema_of
from eigenlens.preprocess.tables import treat_table
from eigenlens.table.table import Table


def run_chain(model: Model, table: Table, start: int = 0) -> ScoredRows:
    """Put raw rows, read under the model's schema, through it all. `start` rows came before."""
    table = treat_table(model.preprocessing, _with_other_views(table), start)
    scores = score_table(model, table)
    columns = step_columns(model.steps, model.fitted, table, scores)
    return ScoredRows(model.fitted, table, scores, columns)


def scores_frame(
    table: Table, scores: np.ndarray, names: Sequence[str], columns: Mapping[str, np.ndarray]
) -> pl.DataFrame:
    """The identifiers, times and labels, then the scores, then the steps' columns."""
    idle = set(table.schema.names("constant", "empty"))
    frame = beside(pl.DataFrame([c for c in table.aside if c.name not in idle]), scores, names)
    return side_by_side(frame, pl.DataFrame([_series(*column) for column in columns.items()]))


def chain_frame(model: Model, rows: ScoredRows) -> pl.DataFrame:
    """The frame of rows that went through a model's chain."""
    return scores_frame(rows.table, rows.scores, output_names(model), rows.columns)


def scored_batches(
    model: Model, stream: TableStream, progress: Progress = None
) -> Iterator[ScoredRows]:
    """Put raw rows through the chain. A model that looks back in time gets them all at once."""
    start, model = 0, _ranking_among(model, stream.batches)
    for batch in [stream.read(progress)] if lags_of(model) else stream.batches(progress):
        _require_lab_values(model, batch)
        yield run_chain(model, batch, start)
        start += batch.n_rows


def scored_rows(model: Model, data: object, reading: ReadOptions | None = None) -> ScoredRows:
    """Put a whole file, frame or array through the chain."""
    table = load_table(data, reading, schema=schema_of(model), keep_constant=True)
    _require_lab_values(model, table)
    return run_chain(_ranking_among(model, lambda: [table]), table)


def transform_table(model: Model, data: object, reading: ReadOptions | None = None) -> pl.DataFrame:
    """What `eigenlens transform` writes for a file, frame or array."""
    return chain_frame(model, scored_rows(model, data, reading))


def chain_column(model: Model, data: object, name: str) -> np.ndarray:
    """One of the steps' columns for a file, frame or array."""
    return unmasked(scored_rows(model, data).columns[name])


def _ranking_among(model: Model, batches: Callable[[], Iterable[Table]]) -> Model:
    """A table's rows are ranked among themselves, which takes a pass of its own."""

    def scores() -> Iterator[np.ndarray]:
        bare, start = replace(model, steps=()), 0
        for batch in batches():
            yield run_chain(bare, batch, start).scores
            start += batch.n_rows

    steps = (step.among(scores()) if hasattr(step, "among") else step for step in model.steps)
    return replace(model, steps=tuple(steps))


def _series(name: str, values: np.ndarray) -> pl.Series:
    cells = pl.Series(name, np.ma.getdata(values), nan_to_null=True)
    return (
        cells.set(pl.Series(np.ma.getmaskarray(values)), None) if np.ma.is_masked(values) else cells
    )


def _require_lab_values(model: Model, table: Table) -> None:
    lags = lags_of(model)
    if lags and lags.target_delay and lags.target not in table.aside.columns:
        raise InputError(
            tr(
                "the model takes the last known {target!r} as an input, and the data lacks that "
                "column; add it, with empty cells where there is no value",
                target=lags.target,
            )
        )


def _with_other_views(table: Table) -> Table:
    """A CCA needs its first view only. Further variables join that where the rows have them."""
    reasons = table.schema.reasons
    others = [name for name in table.aside.columns if reasons.get(name) == "second view"]
    if not others:
        return table
    values = np.column_stack([dense(table.values), *map(table.numbers, others)])
    columns = (*table.columns, *others)
    return replace(table, values=values, columns=columns, aside=table.aside.drop(others))
