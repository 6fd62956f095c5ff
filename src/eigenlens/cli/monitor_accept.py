"""`eigenlens monitor accept`."""

from typing import Annotated

import typer

from eigenlens.cli.console import progress, show, show_notes
from eigenlens.cli.monitor_run import MonitorFile
from eigenlens.cli.options import Files, reads_tables
from eigenlens.io.options import ReadOptions
from eigenlens.messages import tr


@reads_tables
def command(
    model: MonitorFile,
    files: Files,
    reading: ReadOptions,
    first: Annotated[
        str | None,
        typer.Option("--from", metavar="TIME", help="The range's start; without times, a row."),
    ] = None,
    last: Annotated[
        str | None, typer.Option("--to", metavar="TIME", help="Its end, which is included.")
    ] = None,
    reason: Annotated[
        str, typer.Option("--note", metavar="TEXT", help="Why, for the list of versions.")
    ] = "",
) -> None:
    """Accept a range of rows as the new normal. MODEL gains a version and keeps the others."""
    from eigenlens.io.read import load_table
    from eigenlens.monitor.watch import open_monitor, rows_between
    from eigenlens.persist.storage import save
    from eigenlens.report.grid import counted, percent

    old = open_monitor(model)
    table = load_table(files, reading, schema=old.layout.schema)
    rows = rows_between(table, first, last)
    during = "".join(map(str, reading.during))
    first, last = first or during.partition("..")[0], last or during.rpartition("..")[2]
    span = tr(
        "accepted {first} to {last}", first=first or tr("the start"), last=last or tr("the end")
    )
    with progress(tr("Fitting")):
        new = old.accept(rows, note=reason or span)
        before, after = (percent(monitor.scan(rows).alarm.mean()) for monitor in (old, new))
    save(new, model)
    show(
        tr(
            "Version {version} of {model} takes {rows} as normal: {after} of them alarm, where "
            "{before} did.\nTo go back: eigenlens monitor restore {model} {previous_version}",
            version=new.version,
            model=model,
            rows=counted(rows.n_rows, "row"),
            after=after,
            before=before,
            previous_version=old.version,
        )
    )
    show_notes((*table.notes, *new.notes))
