"""`eigenlens forecast`."""

from pathlib import Path
from typing import Annotated

import typer

from eigenlens.cli.console import note, progress, show, show_json, show_notes
from eigenlens.cli.folders import folder_option, is_workbook, write_table
from eigenlens.cli.options import (
    Components,
    Json,
    ModelAndFiles,
    Scale,
    choice,
    model_and_files,
    parse_n_components,
    reads_tables,
    second_way_to_load,
)
from eigenlens.io.options import ReadOptions
from eigenlens.messages import tr


@reads_tables
def command(
    ctx: typer.Context,
    files: ModelAndFiles,
    reading: ReadOptions,
    output: Annotated[
        str | None,
        folder_option(
            "Write forecast.csv, report.html and model.npz; or one .xlsx file.", workbook=True
        ),
    ] = None,
    n_components: Components = "90%",
    horizon: Annotated[int, typer.Option(min=1, metavar="N", help="Rows to forecast.")] = 12,
    lags: Annotated[
        int | None,
        typer.Option(
            "--lags", "--window", min=1, metavar="N", help="Past rows to look at. [default: 24]"
        ),
    ] = None,
    model: Annotated[str, choice("NAME", "ridge, or lstm (needs the torch extra).")] = "ridge",
    load: Annotated[str | None, second_way_to_load()] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32, metavar="N", help="The LSTM's seed.")] = 0,
    scale: Scale = True,
    json: Json = False,
) -> None:
    """Forecast every sensor through the scores, with a back-test against simpler forecasts."""
    from eigenlens.io.read import input_paths
    from eigenlens.tasks.forecast.api import forecast_anew, forecast_with
    from eigenlens.tasks.forecast.tables import ForecastSettings

    saved, files = model_and_files(ctx, "n_components horizon lags model seed scale")
    folder = None if output is None or is_workbook(Path(output)) else Path(output)
    with progress(tr("Fitting")):
        if saved is None:
            settings = ForecastSettings(
                parse_n_components(n_components),
                horizon=horizon,
                window=lags,
                model=model,
                scale=scale,
                random_state=seed,
            )
            report = forecast_anew(settings, files, reading, folder)
        else:
            report = forecast_with(Path(saved), files, reading, folder)
    if output and folder is None:
        note(write_table(report.forecast, Path(output), input_paths(files)))
    if json:
        show_json(report.to_dict())
        return
    show_notes(report.notes)
    show(report.text())
    if folder is None:
        return
    if saved is None:
        note(tr("Wrote forecast.csv, report.html and model.npz in {folder}.", folder=output))
    else:
        note(tr("Wrote forecast.csv in {folder}.", folder=output))
