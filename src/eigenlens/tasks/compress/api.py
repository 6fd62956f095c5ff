"""Compress a table's or a picture's file, measure the outcome, and restore it."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from eigenlens.core.blocks import dense
from eigenlens.core.rank.rules import NComponents
from eigenlens.errors import naming
from eigenlens.io.atomic import replacing, replacing_all
from eigenlens.io.write import write_frame
from eigenlens.persist.file import dump_model, read_model
from eigenlens.persist.model import Model
from eigenlens.table.table import Table
from eigenlens.tasks.compress import image as images
from eigenlens.tasks.compress.pack import relative_error
from eigenlens.tasks.compress.report import Savings, side_by_side
from eigenlens.tasks.compress.table import TABLE_KIND, compress_table, restore_table

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt")


def compress_table_file(
    table: Table,
    source: Path,
    output: Path,
    n_components: NComponents,
    quality: float | None,
    *,
    scale: bool,
) -> Savings:
    """Write the compact file of a table that was read from `source`."""
    with naming(table.columns):
        model = compress_table(table, n_components, quality, scale=scale)
    # A text file gets its own cells back. Those of other formats were never exposed as formulas.
    model = replace(model, params={"verbatim": source.suffix.lower() in _TEXT_SUFFIXES})
    rows = dense(table.values)
    restored = restore_table(model)[list(table.columns)].to_numpy().astype(float)
    rmse = np.sqrt(np.nanmean((rows - restored) ** 2, axis=0))
    spread = np.nanstd(rows, axis=0)
    worst = int(np.argmax(rmse / np.where(spread > 0, spread, np.inf)))
    error = relative_error(rows, restored, scale=scale)
    with replacing(output, [source]) as draft:
        savings = _written(model, draft, source, output, rows.nbytes, error)
    return replace(savings, worst_column=table.columns[worst], worst_rmse=float(rmse[worst]))


def compress_image_file(
    source: Path, output: Path, n_components: NComponents, quality: float | None
) -> Savings:
    """Write the compact file of a picture, and beside it a comparison of the two."""
    original = images.read_picture(source)
    model = images.compress_picture(original, n_components, quality)
    restored = model.fitted.picture()
    pixels = [p.pixels.reshape(-1, p.pixels.shape[2]) for p in (original, restored)]
    error = relative_error(pixels[0], pixels[1].astype(np.float32), scale=False)
    comparison = output.with_name(f"{output.name.removesuffix('.npz')}.comparison.png")
    with replacing_all([output, comparison], [source]) as (draft, sheet):
        savings = _written(model, draft, source, output, original.pixels.nbytes, error)
        savings = replace(savings, psnr=images.psnr(original, restored), comparison=str(comparison))
        side_by_side(original, restored, savings).savefig(sheet, format="png", dpi=140)
    return savings


def read_compressed(source: Path) -> Model:
    """Open a compact file."""
    return read_model(source, TABLE_KIND, images.IMAGE_KIND)


def restore_file(model: Model, source: Path, output: Path) -> None:
    """Write the table or picture that a compact file holds."""
    with replacing(output, [source]) as draft:
        if model.kind == TABLE_KIND:
            write_frame(restore_table(model), draft, verbatim=model.params.get("verbatim", False))
        else:
            images.write_picture(model.fitted.picture(), draft)


def _written(
    model: Model, draft: Path, source: Path, output: Path, raw_bytes: int, error: float
) -> Savings:
    with draft.open("wb") as file:
        dump_model(model, file, compress=True)
    size = source.stat().st_size if source.is_file() else None
    return Savings(str(output), model.fitted.packed.k, size, raw_bytes, draft.stat().st_size, error)
