"""Forecast from files, and write the forecast, its report and the model."""

from itertools import compress
from pathlib import Path

from eigenlens.errors import listing
from eigenlens.io.atomic import refuse_overwriting, replacing, replacing_all
from eigenlens.io.options import ReadOptions
from eigenlens.io.read import input_paths, load_table
from eigenlens.io.write import write_frame
from eigenlens.messages import tr
from eigenlens.methods.preparation import blank
from eigenlens.persist.file import dump_model, read_model
from eigenlens.table.table import Table
from eigenlens.tasks.forecast.estimator import Forecaster
from eigenlens.tasks.forecast.fit import Backtest
from eigenlens.tasks.forecast.report import ForecastReport
from eigenlens.tasks.forecast.timeline import timeline

_FORECAST, _PAGE, _MODEL = "forecast.csv", "report.html", "model.npz"


def forecast_anew(
    forecaster: Forecaster, files: list[str], reading: ReadOptions, folder: Path | None
) -> ForecastReport:
    """Back-test the forecaster's settings, then fit it on every row and forecast."""
    outputs = [folder / name for name in (_FORECAST, _PAGE, _MODEL)] if folder else []
    refuse_overwriting(outputs, input_paths(files))
    table = load_table(files, reading, keep_constant=True)
    backtest = forecaster.backtest(table)
    report = _report(forecaster.fit(table), table, files, backtest)
    if outputs:
        with replacing_all(outputs) as (rows, page, model), model.open("wb") as file:
            write_frame(report.forecast, rows)
            page.write_text(report.page(backtest).html(), encoding="utf-8")
            dump_model(forecaster.to_model(), file)
            file.flush()
    return report


def forecast_with(
    saved: Path, files: list[str], reading: ReadOptions, folder: Path | None
) -> ForecastReport:
    """Forecast what follows the files' last rows, by a saved forecaster."""
    model = read_model(saved, "Forecaster")
    table = load_table(files, reading, schema=model.schema)
    report = _report(Forecaster.from_model(model), table, files, None)
    if folder:
        with replacing(folder / _FORECAST, input_paths(files)) as draft:
            write_frame(report.forecast, draft)
    return report


def _report(
    forecaster: Forecaster, table: Table, files: list[str], backtest: Backtest | None
) -> ForecastReport:
    times = table.schema.names("time")
    aside = [f"{name} ({why})" for name, why in table.schema.set_aside.items() if name not in times]
    history, window = timeline(table), forecaster.fitted.window
    notes = [*table.notes, *history.notes]
    if silent := list(compress(table.columns, blank(history.rows[-window:].T))):
        notes.append(
            tr(
                "Forecast from the other sensors alone, for want of a reading in the last "
                "{window:,} rows: {silent}.",
                window=window,
                silent=listing(silent),
            )
        )
    return ForecastReport(
        listing(Path(file).name for file in files),
        forecaster.model,
        forecaster.n_components_,
        window,
        forecaster.predict_frame(table),
        backtest,
        (*notes, *[f"Not forecast: {listing(aside)}."] * bool(aside)),
    )
