"""`eigenlens fit`."""

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Annotated

import typer

from eigenlens.cli.console import progress, show, show_json, show_notes
from eigenlens.cli.options import (
    Components,
    Files,
    Json,
    MaxComponents,
    ModelOutput,
    Preprocess,
    Scale,
    TagsFile,
    parse_n_components,
    reads_tables,
)
from eigenlens.io.options import ReadOptions
from eigenlens.messages import marked, tr
from eigenlens.table.reasons import Reason, explained

if TYPE_CHECKING:
    from eigenlens.methods.pca.from_table import TableFit


@reads_tables
def command(
    files: Files,
    output: ModelOutput,
    reading: ReadOptions,
    n_components: Components = "90%",
    max_components: MaxComponents = None,
    scale: Scale = True,
    preprocess: Preprocess = None,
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
    from eigenlens.persist.replacing import refuse_replacing
    from eigenlens.preprocess.options import parse_treatments
    from eigenlens.preprocess.tables import treated_stream

    treatments = parse_treatments(preprocess)
    with replacing(output, [*input_paths(files), *filter(None, [tags])]) as draft:
        refuse_replacing(output)
        opening: AbstractContextManager[TableStream] = (
            open_on_cluster(files, reading, scheduler, workers)
            if scheduler or workers
            else nullcontext(open_table(files, reading))
        )
        with opening as stream, progress(tr("Fitting")) as advance:
            fit = fit_table(
                treated_stream(stream, treatments),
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
    show_notes(fit.notes)


def _summary(fit: "TableFit", output: str) -> str:
    from eigenlens.errors import listing
    from eigenlens.report.grid import counted, percent
    from eigenlens.report.terminal import paragraph

    fitted = fit.fitted
    groups: dict[Reason, list[str]] = {}
    for name, reason in fit.schema.reasons.items():
        groups.setdefault(reason, []).append(name)
    read = tr(
        "Read {rows}, {columns}, {missing_values}.",
        rows=counted(fit.n_rows, "row"),
        columns=counted(fit.model.n_columns, "column"),
        missing_values=counted(fit.missing_cells, "missing value"),
    )
    aside = [
        tr("Set aside ({reason}): {columns}.", reason=explained(reason), columns=listing(names, 10))
        for reason, names in groups.items()
    ]
    if fitted.scale is None:
        message = marked("Kept {components}, with {share} of the unscaled variance: {ratios}.")
    else:
        message = marked("Kept {components}, with {share} of the standardised variance: {ratios}.")
    kept = tr(
        message,
        components=counted(fitted.k, "component"),
        share=percent(1 - fitted.unexplained),
        ratios=listing(map(percent, fitted.ratios), 10),
    )
    return "\n".join(map(paragraph, [read, *aside, kept, tr("Saved {output}.", output=output)]))
