"""Forecast from files, and write the forecast, its report and the model."""

from pathlib import Path

from eigenlens.errors import listing
from eigenlens.io.atomic import refuse_overwriting, replacing, replacing_all
from eigenlens.io.options import ReadOptions
from eigenlens.io.read import input_paths, load_table
from eigenlens.io.write import write_frame
from eigenlens.persist.file import dump_model, read_model
from eigenlens.persist.model import Model
from eigenlens.persist.replacing import refuse_replacing
from eigenlens.table.table import Table
from eigenlens.tasks.forecast.backtest import Backtest
from eigenlens.tasks.forecast.fit import ScoreForecast
from eigenlens.tasks.forecast.notes import data_notes
from eigenlens.tasks.forecast.report import ForecastReport
from eigenlens.tasks.forecast.tables import ForecastSettings, frame_after
from eigenlens.tasks.forecast.timeline import timeline

_FORECAST, _PAGE, _MODEL = "forecast.csv", "report.html", "model.npz"


def forecast_anew(
    settings: ForecastSettings, files: list[str], reading: ReadOptions, folder: Path | None
) -> ForecastReport:
    """Back-test the settings, then fit them to every row and forecast."""
    outputs = [folder / name for name in (_FORECAST, _PAGE, _MODEL)] if folder else []
    refuse_overwriting(outputs, input_paths(files))
    if folder:
        refuse_replacing(folder / _MODEL, "Forecaster")
    table = load_table(files, reading, keep_constant=True)
    backtest = settings.back_test(table)
    model = settings.fit(table)
    report = _report(model, table, files, backtest)
    if outputs:
        with replacing_all(outputs) as (rows, page, saved), saved.open("wb") as file:
            write_frame(report.forecast, rows)
            page.write_text(report.page(backtest).html(), encoding="utf-8")
            dump_model(model, file)
            file.flush()
    return report


def forecast_with(
    saved: Path, files: list[str], reading: ReadOptions, folder: Path | None
) -> ForecastReport:
    """Forecast what follows the files' last rows, by a saved forecaster."""
    model = read_model(saved, "Forecaster")
    table = load_table(files, reading, schema=model.schema)
    report = _report(model, table, files, None)
    if folder:
        with replacing(folder / _FORECAST, input_paths(files)) as draft:
            write_frame(report.forecast, draft)
    return report


def _report(
    model: Model[ScoreForecast], table: Table, files: list[str], backtest: Backtest | None
) -> ForecastReport:
    window = model.fitted.window
    return ForecastReport(
        listing(Path(file).name for file in files),
        model.params["model"],
        model.fitted.axes.k,
        window,
        frame_after(model, table),
        backtest,
        data_notes(table, timeline(table), window),
    )
