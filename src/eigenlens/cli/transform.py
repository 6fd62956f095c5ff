"""`eigenlens transform`."""

import sys
from typing import Annotated

import typer

from eigenlens.cli.console import note, progress, show_notes
from eigenlens.cli.options import Files, SavedModel, reads_tables
from eigenlens.io.options import ReadOptions
from eigenlens.messages import tr


@reads_tables
def command(
    model: SavedModel,
    files: Files,
    reading: ReadOptions,
    output: Annotated[
        str,
        typer.Option(
            "-o",
            "--output",
            metavar="OUT",
            help="A .csv, .tsv, .csv.gz, .parquet or .xlsx file, a .npy of the scores alone, or -.",
        ),
    ] = "-",
    reconstruct: Annotated[
        bool, typer.Option("--reconstruct", help="Write the rebuilt table instead of the scores.")
    ] = False,
) -> None:
    """Give new rows the scores, clusters and predictions of a saved model."""
    from eigenlens.analysis.transform import Transformer, scoring_model
    from eigenlens.io.atomic import replacing
    from eigenlens.io.read import input_paths, open_table
    from eigenlens.io.write import write_array, write_frame
    from eigenlens.persist.model import schema_of

    saved = scoring_model(model)
    transformer = Transformer(saved, open_table(files, reading, schema=schema_of(saved)))
    frames = transformer.rebuilt if reconstruct else transformer.scores
    if output == "-":
        write_frame(frames(), sys.stdout.buffer)
    else:
        inputs = [model, *input_paths(files)]
        with replacing(output, inputs) as draft, progress(tr("Scoring")) as bar:
            if not output.lower().endswith(".npy"):
                write_frame(frames(bar), draft)
            elif reconstruct:
                write_array((table.values for table in transformer.rebuilt_tables(bar)), draft)
            else:
                write_array(transformer.bare_scores(bar), draft)
        note(tr("Wrote {output}.", output=output))
    show_notes(transformer.notes)
