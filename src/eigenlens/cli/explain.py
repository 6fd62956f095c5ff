"""`eigenlens explain`."""

from dataclasses import replace
from typing import Annotated

import typer

from eigenlens.cli.console import note, show, show_json, show_notes
from eigenlens.cli.options import (
    Components,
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
    reading: ReadOptions,
    n_components: Components = "90%",
    scale: Scale = False,
    covariance: Annotated[
        bool, typer.Option("--covariance", help="The file is a covariance or correlation matrix.")
    ] = False,
    json: Json = False,
) -> None:
    """Show the arithmetic of a PCA on a small table, step by step."""
    from eigenlens.diagnostics.explain.report import worked_text
    from eigenlens.diagnostics.explain.worked import work_covariance, work_rows
    from eigenlens.io.read import load_table

    if covariance:
        reading = replace(reading, transpose=bool(reading.transpose))
    table = load_table(files, reading, keep_constant=True)
    work = work_covariance if covariance else work_rows
    worked = work(table.values, table.columns, parse_n_components(n_components), scale=scale)
    show_notes(table.notes)
    for described in table.schema.described_aside():
        note(tr("Set aside: {column}", column=described))
    if json:
        show_json(worked.to_dict())
    else:
        show(worked_text(worked, table.row_names))
