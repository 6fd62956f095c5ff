"""The files that an analysis leaves in a folder."""

import warnings
from pathlib import Path

from eigenlens.errors import InputError
from eigenlens.io.atomic import PathLike
from eigenlens.messages import tr
from eigenlens.methods.interface import Embedding
from eigenlens.persist.replacing import refuse_replacing

OUTPUTS = ("report.html", "scores.csv", "loadings.csv", "model.npz")
WORKBOOK = "results.xlsx"


def output_paths(
    embedding: Embedding[object], method: str, folder: PathLike, *, workbook: bool
) -> list[Path]:
    """The files that this method has. One that it lacks must not be left from another."""
    optional = {"loadings.csv": embedding.loadings, "model.npz": embedding.model}
    lacking = [name for name, content in optional.items() if content is None]
    for name in lacking:
        if Path(folder, name).exists():
            raise InputError(
                tr(
                    "{path} is from another analysis, and {method} has none to put in its "
                    "place; remove it, or give another folder",
                    path=Path(folder, name),
                    method=method,
                )
            )
    names = [*(name for name in OUTPUTS if name not in lacking), *embedding.tables]
    if workbook:
        names.append(WORKBOOK)
    elif (stale := Path(folder, WORKBOOK)).exists():  # it may be the user's own, so it stays
        note = tr("{path} is from an earlier run, and was not updated.", path=stale)
        warnings.warn(note, stacklevel=3)
    refuse_replacing(Path(folder, "model.npz"))
    return [Path(folder, name) for name in names]
