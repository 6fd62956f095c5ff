"""`eigenlens monitor run`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from eigenlens.cli.console import note, progress, show, show_json, show_notes
from eigenlens.cli.folders import FolderOrWorkbook, is_workbook, output_folder, write_table
from eigenlens.cli.options import Files, Json, model_argument, parse_n_components, reads_tables
from eigenlens.cli.rolling_options import RollingComponents, RollingRefresh, RollingRows
from eigenlens.errors import InputError
from eigenlens.io.options import ReadOptions
from eigenlens.messages import tr

if TYPE_CHECKING:
    from eigenlens.monitor.estimator import Monitor
    from eigenlens.monitor.online.verdicts import Verdicts
    from eigenlens.monitor.rolling.estimator import RollingPCA
    from eigenlens.table.table import Table

MonitorFile = Annotated[str, model_argument("The file that `monitor fit` wrote.")]


@reads_tables
def command(
    model: MonitorFile,
    files: Files,
    reading: ReadOptions,
    output: FolderOrWorkbook = None,
    faults: Annotated[
        str | None,
        typer.Option(
            metavar="LOG", help="Back-test against a list of known faults, or a 0/1 column."
        ),
    ] = None,
    rolling: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Also keep a rolling PCA, and its k in this JSON file."),
    ] = None,
    rolling_rows: RollingRows = 1000,
    rolling_refresh: RollingRefresh = "1h",
    rolling_k: RollingComponents = "90%",
    json: Json = False,
) -> None:
    """Scan rows for faults: print the events, and write each row's statistics and a report.

    With - it follows CSV or JSON Lines on standard input, and prints a JSON line as soon as an
    event opens, changes or closes. There -o writes the statistics alone.
    """
    from eigenlens.io.atomic import refuse_overwriting
    from eigenlens.io.read import input_paths, load_table
    from eigenlens.monitor.rolling.estimator import RollingPCA
    from eigenlens.monitor.watch import OUTPUTS, Watch, open_monitor, statistics_frame
    from eigenlens.report.rolling import rolling_section, rolling_sentence
    from eigenlens.report.wording import series

    monitor = open_monitor(model)
    inputs = [model, *input_paths(files), *filter(os.path.isfile, [faults or ""])]
    window = None
    if rolling:
        refuse_overwriting([rolling], inputs)
        n_components = parse_n_components(rolling_k)
        window = RollingPCA(
            n_components, window=rolling_rows, refresh=rolling_refresh, path=rolling
        )
    if output:
        refuse_overwriting([Path(output, each) for each in OUTPUTS], inputs)
    if files == ["-"] and (faults or reading.selects_rows):
        raise InputError(
            tr("a live feed is scored whole; to choose rows or to back-test, give a file")
        )
    if files == ["-"]:
        _follow(monitor, reading, Path(output) if output else None, window)
        return
    with progress(tr("Scoring")):
        watch = Watch.of(monitor, load_table(files, reading, schema=monitor.layout.schema), faults)
        if window is not None:
            window.update(watch.table)
            window.flush()
    with output_folder(output, inputs[1:], "-monitor") as folder:
        further = [] if window is None else [rolling_section(window)]
        if is_workbook(folder):
            wrote = write_table(
                statistics_frame(monitor, watch.table, watch.verdicts), folder, inputs
            )
        else:
            watch.write(folder, Path(inputs[1]).name, inputs, further)
            wrote = tr(
                "Wrote {report}, with {files} beside it.",
                report=folder / OUTPUTS[0],
                files=series(OUTPUTS[1:]),
            )
    if json:
        show_json(watch.to_dict())
        return
    rolled = [] if window is None else [rolling_sentence(window)]
    show("\n\n".join([watch.summary(), *rolled, wrote]))
    show_notes(watch.notes)


def _follow(
    monitor: "Monitor", reading: ReadOptions, folder: Path | None, window: "RollingPCA | None"
) -> None:
    """A feed ends by being interrupted, so its statistics go straight to their file."""
    from eigenlens.io.write import write_frame
    from eigenlens.monitor.watch import OUTPUTS, statistics_frame

    if folder and is_workbook(folder):
        raise InputError(tr("a feed cannot be written to a workbook; give -o a folder"))
    batches = _announced(monitor, reading, window)
    if folder is None:
        for _ in batches:
            pass
    else:
        folder.mkdir(parents=True, exist_ok=True)
        write_frame((statistics_frame(monitor, *batch) for batch in batches), folder / OUTPUTS[1])


def _announced(
    monitor: "Monitor", reading: ReadOptions, window: "RollingPCA | None"
) -> Iterator[tuple["Table", "Verdicts"]]:
    from eigenlens.io.live import live_tables
    from eigenlens.monitor.watch import on_own_clock

    live, rows, alarms = monitor.stream(), 0, 0
    for table in live_tables(sys.stdin.buffer, monitor.layout.schema, reading, warn=note):
        verdicts = live.push_many(table)
        for event in verdicts.events:
            show_json(on_own_clock(event, table, verdicts.first_row).to_dict())
        show_notes((*table.notes, *verdicts.notes))
        if window is not None:
            with _surviving_a_failed_write():
                window.update(table)
        rows, alarms = rows + len(verdicts), alarms + int(verdicts.alarm.sum())
        yield table, verdicts
    if window is not None:
        with _surviving_a_failed_write():
            window.flush()
    note(tr("The input ended. Rows: {rows:,}; in alarm: {alarms:,}.", rows=rows, alarms=alarms))
    for event in live.open_events:
        note(tr("Event {id} is still open. {message}", id=event.id, message=event.message))


@contextmanager
def _surviving_a_failed_write() -> Iterator[None]:
    """The rolling model has taken its rows by then, and tries its file again at each refresh."""
    try:
        yield
    except (OSError, InputError) as error:
        note(tr("The rolling model's file was not written: {error}", error=error))
