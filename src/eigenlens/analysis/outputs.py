"""The files that an analysis leaves in a folder."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from eigenlens.analysis.scores import score_frames
from eigenlens.analysis.tables.workbook import write_workbook
from eigenlens.errors import InputError
from eigenlens.io.atomic import PathLike, replacing_all
from eigenlens.io.stream import Progress
from eigenlens.io.write import beside, write_frame
from eigenlens.messages import tr
from eigenlens.methods.interface import Embedding
from eigenlens.methods.pca.report.study import Study
from eigenlens.persist.file import dump_model
from eigenlens.persist.replacing import refuse_replacing

if TYPE_CHECKING:
    from eigenlens.analysis.result import Analysis

OUTPUTS = ("report.html", "scores.csv", "loadings.csv", "model.npz")
WORKBOOK = "results.xlsx"


def loadings_frame(analysis: "Analysis") -> pl.DataFrame:
    """loadings.csv, with any rotated loadings and the columns' descriptions."""
    loadings, result = analysis.embedding.loadings, analysis.embedding.result
    if loadings is None:
        raise InputError(tr("{method} has no loadings", method=tr(analysis.settings.method.title)))
    names = pl.DataFrame({"column": list(loadings.variables)})
    frame = beside(names, loadings.values.T, analysis.embedding.names)
    if isinstance(result, Study) and (rotated := result.interpretation.rotated):
        axes = [component.label for component in rotated.components]
        frame = beside(frame, rotated.rotation.loadings.T, axes)
    if isinstance(result, Study) and result.labels != list(loadings.variables):
        frame = frame.with_columns(description=pl.Series(result.labels))
    return frame


def write_outputs(
    analysis: "Analysis",
    folder: PathLike,
    page: Callable[[], str],
    inputs: Sequence[PathLike],
    progress: Progress,
    *,
    workbook: bool,
) -> list[Path]:
    """Write all of the files or none, and never over the `inputs`."""
    paths = output_paths(
        analysis.embedding, tr(analysis.settings.method.title), folder, workbook=workbook
    )
    with replacing_all(paths, inputs) as drafts:
        draft = dict(zip((path.name for path in paths), drafts, strict=True))
        write_frame(score_frames(analysis, progress), draft["scores.csv"])
        draft["report.html"].write_bytes(page().encode(errors="replace"))
        if "loadings.csv" in draft:
            write_frame(analysis.loadings, draft["loadings.csv"])
        if WORKBOOK in draft:
            write_workbook(analysis, score_frames(analysis, progress), draft[WORKBOOK])
        for name, frame in analysis.embedding.tables.items():
            write_frame(frame, draft[name])
        if "model.npz" in draft:
            with draft["model.npz"].open("wb") as file:
                dump_model(analysis.to_model(), file)
    return paths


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
