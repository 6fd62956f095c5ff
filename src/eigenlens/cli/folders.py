"""Where a command's files go when no folder is given."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from eigenlens.errors import InputError
from eigenlens.io.atomic import PathLike, replacing
from eigenlens.messages import tr

if TYPE_CHECKING:
    import polars as pl

OUTPUT_ROOT = Path("eigenlens-output")
_SOURCE = ".source"
_FILE_SUFFIXES = (".html", ".csv", ".npz", ".pdf", ".docx", ".xls", ".json")
_WHERE = f"The folder to write in; by default, one under {OUTPUT_ROOT}."


def folder_option(text: str, *, workbook: bool) -> Any:
    """An -o that names a folder, and so refuses what looks like a file that it would not write."""
    refused = _FILE_SUFFIXES if workbook else (*_FILE_SUFFIXES, ".xlsx")

    def checked(given: str | None) -> str | None:
        if given and Path(given).suffix.lower() in refused and not Path(given).is_dir():
            raise InputError(
                tr("-o takes a folder, as several files are written; got {given!r}", given=given)
            )
        return given

    return typer.Option("-o", "--output", metavar="DIR", help=text, callback=checked)


Folder = Annotated[str | None, folder_option(_WHERE, workbook=False)]
FolderOrWorkbook = Annotated[
    str | None, folder_option(f"{_WHERE} Or an .xlsx file.", workbook=True)
]


@contextmanager
def output_folder(given: str | None, inputs: Sequence[str], suffix: str = "") -> Iterator[Path]:
    """The given folder, or one named after the first input that holds no other table's results."""
    if given:
        yield Path(given)
        return
    stem = Path(Path(inputs[0]).name.removesuffix(".gz")).stem.strip(".-") or "table"
    source = b"\n".join(os.fsencode(os.path.realpath(path)) for path in inputs)
    names = chain([f"{stem}{suffix}"], (f"{stem}{suffix}-{n}" for n in count(2)))
    folder = next(OUTPUT_ROOT / name for name in names if _is_free(OUTPUT_ROOT / name, source))
    yield folder
    (folder / _SOURCE).write_bytes(source)


def is_workbook(output: Path) -> bool:
    """Whether -o names a workbook, which then takes the place of the folder."""
    return output.suffix.lower() == ".xlsx" and not output.is_dir()


def write_table(frame: "pl.DataFrame", output: Path, inputs: Sequence[PathLike]) -> str:
    """Write a command's main table in place of its folder, and return the sentence that says so."""
    from eigenlens.io.write import write_frame

    with replacing(output, inputs) as draft:
        write_frame(frame, draft)
    return tr("Wrote {output}.", output=output)


def _is_free(folder: Path, source: bytes) -> bool:
    if (mark := folder / _SOURCE).is_file():
        return mark.read_bytes() == source
    return not any(folder.glob("*"))
