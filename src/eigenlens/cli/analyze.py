"""`eigenlens analyze`."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from eigenlens.cli.console import progress, show, show_json, show_notes
from eigenlens.cli.folders import FolderOrWorkbook, is_workbook, output_folder
from eigenlens.cli.options import (
    Files,
    Json,
    MaxComponents,
    Metric,
    Ordered,
    Preprocess,
    Scale,
    TagsFile,
    Target,
    TestFile,
    choice,
    option,
    parse_n_components,
    reads_tables,
)
from eigenlens.io.options import ReadOptions
from eigenlens.messages import tr
from eigenlens.methods.registry import METHODS

if TYPE_CHECKING:
    from eigenlens.analysis.result import Analysis

_CLUSTERING = re.compile(r"auto|\d+|(k-?means|dbscan)(:.*)?", re.IGNORECASE)
_METHODS = ", ".join(name for name in METHODS if name != "pca")


@reads_tables
def command(
    files: Files,
    reading: ReadOptions,
    output: FolderOrWorkbook = None,
    n_components: Annotated[
        str | None,
        option("K", "Components: a count, a share or a rule's name; by default, auto.", "-k"),
    ] = None,
    max_components: MaxComponents = None,
    scale: Scale = True,
    preprocess: Preprocess = None,
    target: Target = None,
    metric: Metric = None,
    model: Annotated[str | None, choice("NAME", "Predict the target: linear, pls or svm.")] = None,
    lags: Annotated[int | None, option("N", "Predict from the N rows before each row too.")] = None,
    target_delay: Annotated[
        int | None, option("N", "The target is known N rows late; its last values are inputs.")
    ] = None,
    group: Annotated[
        str | None, option("COL", "Hold out together the rows that share a value of this column.")
    ] = None,
    ordered: Ordered = None,
    cluster: Annotated[
        bool,
        typer.Option(
            "--cluster", help="Cluster the scores. A count, dbscan or dbscan:RADIUS may follow."
        ),
    ] = False,
    rotate: Annotated[
        str | None,
        choice("NAME", "varimax, quartimax, promax, oblimin or none.", "--rotate", "--rotation"),
    ] = None,
    rank: Annotated[
        bool, typer.Option("--rank", help="Rank the rows by a composite of their scores.")
    ] = False,
    reverse: Annotated[
        list[str] | None, option("A,B", "For --rank: the indicators of which less is better.")
    ] = None,
    xlsx: Annotated[
        bool, typer.Option("--xlsx", help="Also write the standard tables, as results.xlsx.")
    ] = False,
    no_values: Annotated[
        bool,
        typer.Option(
            "--no-values", help="Keep the cells' values out of the report, to pass it on."
        ),
    ] = False,
    cutoff: Annotated[
        float | None, option("NUMBER", "Hide sorted loadings under this; by default, 0.3.")
    ] = None,
    supplementary: Annotated[
        list[str] | None,
        option("A,B", "Place these columns on the components without fitting them."),
    ] = None,
    tags: TagsFile = None,
    name: Annotated[
        list[str] | None, option("PC1=TEXT", "Name a component; may be repeated.", "--name")
    ] = None,
    test: TestFile = None,
    color: Annotated[
        str | None, option("COL", "Colour the scores by this column.", "--color", "--colour")
    ] = None,
    method: Annotated[str, choice("NAME", f"Instead of PCA: {_METHODS}.")] = "pca",
    view: Annotated[
        list[str] | None, option("A,B", "A block of columns for cca and multiview; repeat it.")
    ] = None,
    kernel: Annotated[str | None, choice("NAME", "The kernel of --method kernel.")] = None,
    gamma: Annotated[str | None, option("NUMBER", "Its width, or cv to choose one.")] = None,
    nonzero: Annotated[
        int | None, option("N", "The variables in each component of --method sparse.")
    ] = None,
    alpha: Annotated[float | None, option("NUMBER", "Its penalty, instead of that count.")] = None,
    extraction: Annotated[
        str | None, choice("NAME", "For --method factor: ml, or paf for principal axes.")
    ] = None,
    correlation: Annotated[
        str | None, choice("NAME", "For --method factor: pearson or polychoric.")
    ] = None,
    json: Json = False,
) -> None:
    """Say how many components, what they mean and whether to trust them; write the report."""
    from eigenlens.analysis.outputs import OUTPUTS, WORKBOOK
    from eigenlens.analysis.pipeline import analyze
    from eigenlens.io.atomic import refuse_overwriting
    from eigenlens.io.read import input_paths

    files, clustering = _clustering(files) if cluster else (files, None)
    paths, named = input_paths(files), (text.partition("=") for text in name or ())
    inputs = [*paths, *filter(None, [tags, test])]
    suffix = "" if method == "pca" else f"-{method}"
    with output_folder(output, paths, suffix) as folder, progress(tr("Analysing")) as advance:
        names = (*OUTPUTS, WORKBOOK) if xlsx or rank else OUTPUTS
        alone = is_workbook(folder)
        refuse_overwriting([folder] if alone else [folder / file for file in names], inputs)
        analysis = analyze(
            files,
            _n_components(n_components),
            method=method,
            views=view or None,
            kernel=kernel,
            gamma=_gamma(gamma),
            alpha=alpha,
            n_nonzero=nonzero,
            names={label.strip().upper(): text.strip() for label, _, text in named},
            scale=scale,
            max_components=max_components,
            target=target,
            metric=metric,
            model=model,
            preprocess=preprocess,
            lags=lags,
            target_delay=target_delay,
            group=group,
            ordered=ordered,
            cluster=clustering,
            supplementary=supplementary or (),
            rotate=rotate,
            rank=rank,
            reverse=reverse or (),
            cutoff=cutoff,
            extraction=extraction,
            correlation=correlation,
            tags=tags,
            test=test,
            color=color,
            progress=advance,
            **asdict(reading),
        )
        if alone:
            analysis.to_excel(folder)
        written = (
            [folder] if alone else analysis.write(folder, advance, xlsx=xlsx, values=not no_values)
        )
    present(analysis, written, json=json)


def present(analysis: "Analysis", written: Sequence[Path], *, json: bool) -> None:
    """Print an analysis, and where its files are."""
    if json:
        show_json(analysis.to_dict() | {"files": [str(path) for path in written]})
        return
    report, *others = written
    show(analysis.summary() + "\n")
    show(
        tr(
            "Open {report} in a browser. Beside it: {files}.",
            report=report,
            files=", ".join(path.name for path in others),
        )
        if others
        else tr("Wrote {output}.", output=report)
    )
    show_notes(analysis.notes)


def _n_components(text: str | None) -> int | float | str | None:
    """To `analyze` None means its default, so all components are the share 1."""
    if text is None:
        return None
    parsed = parse_n_components(text)
    return 1.0 if parsed is None else parsed


def _gamma(text: str | None) -> float | str | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text


def _clustering(arguments: list[str]) -> tuple[list[str], str]:
    """Typer has no option whose value is optional, so that of --cluster arrives among the files."""
    for i, word in enumerate(arguments):
        if len(arguments) > 1 and _CLUSTERING.fullmatch(word) and not Path(word).is_file():
            return arguments[:i] + arguments[i + 1 :], word
    return arguments, "auto"
