"""`eigenlens forecast`."""

from pathlib import Path
from typing import Annotated

import typer

from eigenlens.cli.console import note, progress, show, show_json, show_notes
from eigenlens.cli.folders import is_workbook, write_table
from eigenlens.cli.options import (
    ComponentsText,
    Files,
    Json,
    Scale,
    parse_n_components,
    reads_tables,
)
from eigenlens.io.options import ReadOptions
from eigenlens.messages import tr


@reads_tables
def command(
    files: Files,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o",
            "--output",
            metavar="DIR",
            help="Write forecast.csv, report.html and model.npz; or one .xlsx file.",
        ),
    ] = None,
    n_components: ComponentsText = "0.9",
    horizon: Annotated[int, typer.Option(min=1, metavar="N", help="Rows to forecast.")] = 12,
    window: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Past rows to look at. [default: 24]")
    ] = None,
    model: Annotated[
        str, typer.Option(metavar="NAME", help="ridge, or lstm (needs the torch extra).")
    ] = "ridge",
    saved: Annotated[
        Path | None,
        typer.Option("--load", metavar="MODEL", help="Use a saved forecaster, and fit nothing."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32, metavar="N", help="The LSTM's seed.")] = 0,
    scale: Scale = True,
    as_json: Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Forecast every sensor through the scores, with a back-test against simpler forecasts."""
    from eigenlens.io.read import input_paths
    from eigenlens.tasks.forecast.api import forecast_anew, forecast_with
    from eigenlens.tasks.forecast.tables import ForecastSettings

    folder = None if output is None or is_workbook(output) else output
    with progress(tr("Fitting")):
        if saved is None:
            settings = ForecastSettings(
                parse_n_components(n_components),
                horizon=horizon,
                window=window,
                model=model,
                scale=scale,
                random_state=seed,
            )
            report = forecast_anew(settings, files, reading, folder)
        else:
            report = forecast_with(saved, files, reading, folder)
    if output and folder is None:
        note(write_table(report.forecast, output, input_paths(files)))
    if as_json:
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
