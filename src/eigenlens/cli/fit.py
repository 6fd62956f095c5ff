"""`eigenlens fit`."""

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Annotated

import typer

from eigenlens.cli.console import note, progress, show, show_json
from eigenlens.cli.options import (
    ComponentsText,
    Files,
    Json,
    MaxComponents,
    Scale,
    TagsFile,
    parse_n_components,
    reads_tables,
)
from eigenlens.io.options import ReadOptions
from eigenlens.messages import tr

if TYPE_CHECKING:
    from eigenlens.methods.pca.from_table import TableFit


@reads_tables
def command(
    files: Files,
    output: Annotated[
        str, typer.Option("-o", "--output", metavar="MODEL", help="The model file to write.")
    ],
    reading: ReadOptions,
    n_components: ComponentsText = "0.9",
    max_components: MaxComponents = None,
    scale: Scale = True,
    tags: TagsFile = None,
    json: Json = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Read the files on this Dask cluster.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Start so many Dask workers here.")
    ] = None,
) -> None:
    """Fit a PCA to a table of any length, in bounded memory, and save the model."""
    from eigenlens.io.atomic import replacing
    from eigenlens.io.distributed.files import open_on_cluster
    from eigenlens.io.read import TableStream, input_paths, open_table
    from eigenlens.methods.pca.from_table import fit_table
    from eigenlens.persist.file import dump_model

    with replacing(output, [*input_paths(files), *filter(None, [tags])]) as draft:
        opening: AbstractContextManager[TableStream] = (
            open_on_cluster(files, reading, scheduler, workers)
            if scheduler or workers
            else nullcontext(open_table(files, reading))
        )
        with opening as stream, progress("Fitting") as advance:
            fit = fit_table(
                stream,
                parse_n_components(n_components),
                scale=scale,
                max_components=max_components,
                tags=tags,
                progress=advance,
            )
        with draft.open("wb") as file:
            dump_model(fit.model, file)
    if json:
        show_json(fit.to_dict())
        return
    show(_summary(fit, output))
    for text in fit.notes:
        note(f"Note: {text}")


def _summary(fit: "TableFit", output: str) -> str:
    from eigenlens.errors import listing
    from eigenlens.report.grid import counted, percent
    from eigenlens.report.terminal import paragraph

    fitted, groups = fit.fitted, dict[str, list[str]]()
    for name, reason in fit.schema.set_aside.items():
        groups.setdefault(reason, []).append(name)
    sizes = (fit.n_rows, "row"), (fit.model.n_columns, "column"), (fit.missing_cells, "gap")
    lines = [
        f"Read {listing(counted(*size) for size in sizes)}.",
        *(f"Set aside ({reason}): {listing(names, 10)}." for reason, names in groups.items()),
        tr(
            "Kept {components}, with {unexplained} of the {value} variance: {ratios}.",
            components=counted(fitted.k, "component"),
            unexplained=percent(1 - fitted.unexplained),
            value="unscaled" if fitted.scale is None else "standardised",
            ratios=listing(map(percent, fitted.ratios), 10),
        ),
        f"Saved {output}.",
    ]
    return "\n".join(map(paragraph, lines))
