"""Where a command's files go when no folder is given."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING

from eigenlens.errors import InputError
from eigenlens.io.atomic import PathLike, replacing
from eigenlens.messages import tr

if TYPE_CHECKING:
    import polars as pl

OUTPUT_ROOT = Path("eigenlens-output")
_SOURCE = ".source"


@contextmanager
def output_folder(given: str | None, inputs: Sequence[str], suffix: str = "") -> Iterator[Path]:
    """The given folder, or one named after the first input that holds no other table's results."""
    if given:
        if Path(given).suffix.lower() in (".html", ".csv", ".npz") and not Path(given).is_dir():
            raise InputError(
                tr("-o takes a folder, as several files are written; got {given!r}", given=given)
            )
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
