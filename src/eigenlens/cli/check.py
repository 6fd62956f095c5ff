"""`eigenlens check`."""

from typing import Annotated

import typer

from eigenlens.cli.console import progress, show, show_json, show_notes
from eigenlens.cli.options import (
    ComponentsText,
    Json,
    MaxComponents,
    Ordered,
    Preprocess,
    Scale,
    TagsFile,
    parse_n_components,
    reads_tables,
)
from eigenlens.io.options import ReadOptions
from eigenlens.messages import tr


@reads_tables
def command(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="[MODEL] FILE...",
            help="A table; or a saved model, then its training rows or new ones.",
        ),
    ],
    reading: ReadOptions,
    model: Annotated[
        str | None, typer.Option("--model", metavar="MODEL", help="The same as naming it first.")
    ] = None,
    n_components: ComponentsText = "auto",
    scale: Scale = True,
    max_components: MaxComponents = None,
    preprocess: Preprocess = None,
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="The column that the scores are to predict.")
    ] = None,
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="A scikit-learn metric for the target.")
    ] = None,
    test: Annotated[
        str | None, typer.Option(metavar="FILE", help="Held-out rows, instead of splits.")
    ] = None,
    tags: TagsFile = None,
    ordered: Ordered = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Fail if planted outliers turn the leading axis.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Run the deployment checklist. The exit status is 0 if it passes and 1 if not."""
    from dataclasses import asdict

    from eigenlens.diagnostics.checklist.api import check, is_model_file

    if model is None and is_model_file(files[0]):
        model, *files = files
    with progress(tr("Analysing")):
        checklist = check(
            files or None,
            model,
            n_components=parse_n_components(n_components),
            scale=scale,
            max_components=max_components,
            preprocess=preprocess,
            target=target,
            metric=metric,
            test=test,
            tags=tags,
            strict=strict,
            ordered=ordered,
            **asdict(reading),
        )
    show_notes(checklist.notes)
    if as_json:
        show_json(checklist.to_dict())
    else:
        show(str(checklist))
    raise typer.Exit(0 if checklist.passed else 1)
