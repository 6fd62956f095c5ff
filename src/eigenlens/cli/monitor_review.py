"""`eigenlens monitor review`."""

from dataclasses import asdict

from eigenlens.cli.console import progress, show, show_json, show_notes
from eigenlens.cli.folders import Folder, output_folder
from eigenlens.cli.operation_options import Inputs, Running
from eigenlens.cli.options import Files, Json, reads_tables
from eigenlens.io.options import ReadOptions
from eigenlens.messages import tr


@reads_tables
def command(
    files: Files,
    reading: ReadOptions,
    output: Folder = None,
    running: Running = None,
    inputs: Inputs = None,
    json: Json = False,
) -> None:
    """Split a raw history into periods, show what sets each apart, and propose a baseline."""
    from eigenlens.io.atomic import refuse_overwriting
    from eigenlens.io.read import input_paths
    from eigenlens.monitor.review.api import review
    from eigenlens.monitor.review.result import OUTPUTS

    paths = input_paths(files)
    with output_folder(output, paths, "-review") as folder, progress(tr("Analysing")):
        refuse_overwriting([folder / name for name in OUTPUTS], paths)
        found = review(files, running=running, inputs=inputs or (), **asdict(reading))
        page = found.write(folder)
    if json:
        show_json(found.to_dict() | {"files": [str(folder / name) for name in OUTPUTS]})
        return
    show("\n\n".join([found.summary(), tr("Open {report} for the timeline.", report=page)]))
    show_notes(found.notes)
