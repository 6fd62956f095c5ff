"""`eigenlens compress`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from eigenlens.cli.console import note, progress, show, show_json, show_notes
from eigenlens.cli.options import Components, Json, Scale, parse_n_components, reads_tables
from eigenlens.errors import InputError
from eigenlens.io.options import ReadOptions
from eigenlens.messages import tr

_USUAL_QUALITY = 0.99


@reads_tables
def command(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A table or a picture, or a file to --restore.")
    ],
    reading: ReadOptions,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o",
            "--output",
            metavar="OUT",
            help="The file to write; by default, FILE's name with .pca.npz.",
        ),
    ] = None,
    n_components: Components = None,
    quality: Annotated[
        str | None,
        typer.Option(metavar="SHARE", help="The share of the variance to restore. [default: 99%]"),
    ] = None,
    restore: Annotated[
        bool, typer.Option("--restore", help="Turn a compressed FILE back into a table or picture.")
    ] = False,
    scale: Scale = True,
    json: Json = False,
) -> None:
    """Compress a table or a picture into one small file, with a measured loss, or restore it."""
    from eigenlens.io.atomic import refuse_overwriting
    from eigenlens.io.read import open_table
    from eigenlens.tasks.compress.api import compress_image_file, compress_table_file
    from eigenlens.tasks.compress.image import is_image

    if restore or file.name.endswith(".pca.npz"):
        _restore(file, output, json)
        return
    if n_components is not None and quality is not None:
        raise InputError(tr("give -k or --quality, and not both"))
    if n_components is None:
        count, share = None, _share(quality)
    else:
        count, share = parse_n_components(n_components), None
    output = output or Path(f"{'table' if str(file) == '-' else file.name}.pca.npz")
    refuse_overwriting([output], [file])
    if is_image(file):
        with progress(tr("Compressing")):
            savings = compress_image_file(file, output, count, share)
    else:
        with progress(tr("Reading the table")) as advance:
            table = open_table(str(file), reading, keep_constant=True).read(advance)
        show_notes(table.notes)
        with progress(tr("Compressing")):
            savings = compress_table_file(table, file, output, count, share, scale=scale)
    if json:
        show_json(asdict(savings))
    else:
        show(savings.text())


def _restore(file: Path, output: Path | None, json: bool) -> None:
    from eigenlens.tasks.compress.api import read_compressed, restore_file
    from eigenlens.tasks.compress.table import TABLE_KIND

    model = read_compressed(file)
    stem = Path(file.name.removesuffix(".npz").removesuffix(".pca")).stem
    output = output or Path(f"{stem}.restored.{'csv' if model.kind == TABLE_KIND else 'png'}")
    if output.is_file() and not output.samefile(file):
        raise InputError(
            tr(
                "{output} exists, and is not replaced by a lossy copy; give another name with -o, "
                "or delete it",
                output=output,
            )
        )
    with progress(tr("Restoring")):
        restore_file(model, file, output)
    if json:
        show_json({"output": str(output)})
    else:
        note(tr("Wrote {output}.", output=output))


def _share(quality: str | None) -> float:
    value = _USUAL_QUALITY if quality is None else parse_n_components(quality)
    if isinstance(value, int | float):
        share = value / 100 if value > 1 and "%" not in (quality or "") else float(value)
        if 0 < share <= 1:
            return share
    raise InputError(
        tr(
            "--quality takes a share such as 0.99, 99 or 99%, up to 100%; got {quality!r}",
            quality=quality,
        )
    )
