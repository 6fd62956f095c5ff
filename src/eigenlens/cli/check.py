"""`eigenlens check`."""

from typing import Annotated

import typer

from eigenlens.cli.console import progress, show, show_json, show_notes
from eigenlens.cli.options import (
    Components,
    Json,
    MaxComponents,
    Metric,
    ModelAndFiles,
    Ordered,
    Preprocess,
    Scale,
    TagsFile,
    Target,
    TestFile,
    model_and_files,
    parse_n_components,
    reads_tables,
    second_way_to_load,
)
from eigenlens.io.options import ReadOptions
from eigenlens.messages import tr


@reads_tables
def command(
    ctx: typer.Context,
    files: ModelAndFiles,
    reading: ReadOptions,
    load: Annotated[str | None, second_way_to_load("--model")] = None,
    n_components: Components = "auto",
    scale: Scale = True,
    max_components: MaxComponents = None,
    preprocess: Preprocess = None,
    target: Target = None,
    metric: Metric = None,
    test: TestFile = None,
    tags: TagsFile = None,
    ordered: Ordered = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Fail if planted outliers turn the leading axis.")
    ] = False,
    json: Json = False,
) -> None:
    """Run the deployment checklist. The exit status is 0 if it passes and 1 if not."""
    from dataclasses import asdict

    from eigenlens.diagnostics.checklist.api import check

    model, files = model_and_files(ctx, "n_components scale max_components preprocess")
    with progress(tr("Analysing")):
        checklist = check(
            files,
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
    if json:
        show_json(checklist.to_dict())
    else:
        show(str(checklist))
    raise typer.Exit(0 if checklist.passed else 1)
