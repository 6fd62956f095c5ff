"""Forecast a table, for the command and the estimator alike. It loads no scikit-learn."""

from dataclasses import asdict, dataclass

import polars as pl

from eigenlens.core.blocks import Floats
from eigenlens.core.rank.rules import NComponents, checked_n_components
from eigenlens.errors import check_choice, import_extra, naming
from eigenlens.io.write import beside
from eigenlens.persist.model import Model
from eigenlens.preprocess.signals.counts import check_count
from eigenlens.table.table import Table
from eigenlens.tasks.forecast.backtest import Backtest, back_test
from eigenlens.tasks.forecast.fit import MODELS, ForecastParams, ScoreForecast, fit_forecast
from eigenlens.tasks.forecast.timeline import Timeline, timeline

TEST_SHARE = 0.2
_USUAL_WINDOW = 24
_MAX_STEPS = 10_000


@dataclass(frozen=True)
class ForecastSettings:
    """The arguments of `Forecaster`, as they were given."""

    n_components: NComponents
    horizon: int
    window: int | None
    model: str
    scale: bool
    random_state: int
    hidden: int = 64
    max_epochs: int = 100

    def fit(self, table: Table) -> Model[ScoreForecast]:
        """Learn from every row."""
        history, columns = timeline(table), table.columns
        with naming(columns):
            fitted = fit_forecast(history.rows, self._params(len(history.rows)), history.clock)
        return Model("Forecaster", asdict(self), fitted, len(columns), columns, table.schema)

    def back_test(self, table: Table, test_share: float = TEST_SHARE) -> Backtest:
        """Learn from the earlier rows, and forecast this share of the last."""
        history = timeline(table)
        with naming(table.columns):
            params = self._params(len(history.rows))
            return back_test(history.rows, params, test_share, history.clock)

    def _params(self, n_rows: int) -> ForecastParams:
        check_choice("model", self.model, MODELS)
        if self.model == "lstm":
            import_extra("torch", "torch")
        window = max(1, min(_USUAL_WINDOW, n_rows // 10)) if self.window is None else self.window
        counts = {
            "window": window,
            "horizon": self.horizon,
            "hidden": self.hidden,
            "max_epochs": self.max_epochs,
        }
        for name, count in counts.items():
            check_count(name, count, 1, _MAX_STEPS)
        return ForecastParams(
            n_components=checked_n_components(self.n_components),
            scale=bool(self.scale),
            model=self.model,
            random_state=self.random_state,
            **{name: int(count) for name, count in counts.items()},
        )


def rows_after(model: Model[ScoreForecast], history: Timeline) -> Floats:
    """The rows that should follow, (horizon, sensors)."""
    with naming(model.columns):
        return model.fitted.after(history.rows, history.clock)


def frame_after(model: Model[ScoreForecast], table: Table) -> pl.DataFrame:
    """The rows that should follow the table's, each after its time or step."""
    history = timeline(table)
    rows = rows_after(model, history)
    when = history.following(len(rows))
    time_columns = model.schema.names("time") if model.schema else ()
    if when.dtype.is_temporal() and len(time_columns) == 1:
        when = when.alias(time_columns[0])
    return beside(when.to_frame(), rows, model.columns or ())
