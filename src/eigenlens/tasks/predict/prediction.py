"""The step of a saved chain that predicts the target."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from eigenlens.core.blocks import Rows, dense, is_sparse
from eigenlens.core.decomposition import Decomposition
from eigenlens.methods.chain import Columns, ScoredRows
from eigenlens.methods.pls.fit import PLSFit
from eigenlens.methods.preparation import blank
from eigenlens.table.coerce import coerce_times
from eigenlens.tasks.predict.heads import Head
from eigenlens.tasks.predict.lags import Lags, RowRecord

_BLOCK_CELLS = 1 << 21


@dataclass(frozen=True, eq=False)
class Prediction:
    """The inputs go through `reducer`, and its scores through `head`.

    The inputs are the variables, or with `on_scores` the method's scores, and their `lags`. A row
    that is empty, or lacks its past, has NaN for a quantity and is masked among classes.
    """

    gives: ClassVar[str] = "prediction"

    reducer: Decomposition | PLSFit
    head: Head
    lags: Lags
    on_scores: bool = False

    def columns(self, rows: ScoredRows) -> Columns:
        return {self.gives: self._predict(self._values(rows), self.lags.record(rows.table))}

    def continued(self, rows: ScoredRows, earlier: Columns | None) -> tuple[np.ndarray, Columns]:
        """Predict rows of one series that follow others, and give what the next call needs."""
        record, n_rows = self.lags.record(rows.table), rows.table.n_rows
        times = coerce_times(record.times, n_rows)
        known: Columns = {
            "values": dense(self._values(rows)),
            "lab": record.lab,
            "times": times.view(np.int64),
        }
        if earlier:
            known = {name: np.concatenate([earlier[name], part]) for name, part in known.items()}
        record = RowRecord(known["lab"], known["times"].view(times.dtype))
        kept = self.lags.needed_later(record)
        predicted = self._predict(known["values"], record)[-n_rows:]
        return predicted, {name: part[kept] for name, part in known.items()}

    def _values(self, rows: ScoredRows) -> Rows:
        return rows.scores if self.on_scores else rows.table.values

    def _predict(self, values: Rows, record: RowRecord) -> np.ndarray:
        past = self.lags.past(record)
        known = np.flatnonzero(past.ready & has_values(values))
        classes = self.head.classes
        predicted = np.full(len(past.ready), np.nan)
        if classes is not None:
            predicted = np.ma.masked_array(np.zeros(len(past.ready), classes.dtype), True)
        height = 1 + _BLOCK_CELLS // len(self.reducer.mean)
        for start in range(0, len(known), height):
            block = known[start : start + height]
            inputs = past.inputs(values, block).astype(np.float64, copy=False)
            predicted[block] = self.head.predict(self.reducer.scores(inputs))
        return predicted


def has_values(values: Rows) -> np.ndarray:
    """One bool a row: whether it holds anything to predict from."""
    return np.ones(values.shape[0], bool) if is_sparse(values) else ~blank(values)
