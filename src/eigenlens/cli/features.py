"""`eigenlens features`."""

from typing import Annotated

import typer

from eigenlens.cli import signal_options as signal
from eigenlens.cli.console import note, progress
from eigenlens.cli.options import Files, reads_tables
from eigenlens.io.options import ReadOptions
from eigenlens.messages import tr


@reads_tables
def command(
    files: Files,
    reading: ReadOptions,
    output: Annotated[
        str,
        typer.Option(
            "-o", "--output", metavar="OUT", help="CSV, Parquet or .xlsx; - is standard output."
        ),
    ] = "-",
    smooth: signal.Smooth = 1,
    outliers: signal.Outliers = None,
    width: signal.Width = None,
    drop: signal.Drop = False,
    train: Annotated[
        str | None, typer.Option(metavar="FILE", help="Learn the fences from this table instead.")
    ] = None,
    window: Annotated[
        int, typer.Option(metavar="N", help="Rows in a window; 1 writes the cleaned rows.")
    ] = 64,
    step: signal.Step = None,
    features: signal.Features = None,
    amplitudes: signal.Amplitudes = 10,
    wavelet: signal.Wavelet = "db4",
    level: signal.Level = 3,
) -> None:
    """Clean raw signals and turn each window of rows into a row of features."""
    import sys

    from eigenlens.core.blocks import dense
    from eigenlens.errors import InputError
    from eigenlens.io.atomic import refuse_overwriting, replacing
    from eigenlens.io.read import input_paths, load_table, open_table
    from eigenlens.io.write import write_frame
    from eigenlens.preprocess.signals.features import extract_features
    from eigenlens.preprocess.signals.fences import learn_fences
    from eigenlens.preprocess.signals.windows import USUAL_FEATURES

    length = None if window == 1 else window
    steps = signal.chosen_steps(
        smooth, length, step, features, amplitudes, wavelet, level, usual=USUAL_FEATURES
    )
    if outliers is None and (width is not None or train is not None or drop):
        raise InputError(
            tr("--width, --train and --drop describe fences; add --outliers iqr or mad")
        )
    if output != "-":
        refuse_overwriting([output], input_paths([*files, *filter(None, [train])]))
    with progress(tr("Reading the table")) as advance:
        training = load_table(train, reading.of_all_rows(), keep_constant=True) if train else None
        schema = training.schema if training else None
        table = open_table(files, reading, schema=schema, keep_constant=True).read(advance)
    with progress(tr("Computing features")):
        fences = (
            learn_fences(dense((training or table).values), outliers, width) if outliers else None
        )
        frames, notes = extract_features(table, steps, fences, drop=drop)
        if output != "-":
            with replacing(output) as draft:
                write_frame(frames, draft)
    if output == "-":  # a bar would be drawn among the rows
        write_frame(frames, sys.stdout.buffer)
    else:
        note(tr("Wrote {output}.", output=output))
    for line in (*table.notes, *notes):
        note(line)
