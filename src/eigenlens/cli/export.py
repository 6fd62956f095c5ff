"""`eigenlens export`."""

from pathlib import Path
from typing import Annotated

import typer

from eigenlens.cli.console import show, show_notes
from eigenlens.cli.options import SavedModel
from eigenlens.errors import InputError, listing
from eigenlens.messages import tr


def command(
    model: SavedModel,
    output: Annotated[
        str, typer.Option("-o", "--output", metavar="OUT", help="A .onnx or .json file.")
    ],
) -> None:
    """Write a linear model as ONNX or plain JSON, to score rows without Python."""
    from eigenlens.analysis.export.graph import as_onnx
    from eigenlens.analysis.export.linear import linear_chain
    from eigenlens.analysis.export.plain import as_json
    from eigenlens.analysis.transform import scoring_model
    from eigenlens.io.atomic import replacing

    writer = {".onnx": as_onnx, ".json": as_json}.get(Path(output).suffix.lower())
    if writer is None:
        raise InputError(tr("a model is exported as .onnx or .json; got {output!r}", output=output))
    chain = linear_chain(scoring_model(model))
    with replacing(output, [model]) as draft:
        draft.write_bytes(writer(chain))
    show(
        tr(
            "Saved {output}. It takes rows of these columns, in this order: {columns}.",
            output=output,
            columns=listing(chain.columns, 12),
        )
    )
    notes = [tr("It needs complete rows: it fills no missing value, and knows no code for one.")]
    if chain.incomplete:
        notes.append(tr("The method's own further columns of scores.csv are not exported."))
    show_notes(notes)
