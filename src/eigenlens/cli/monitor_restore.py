"""`eigenlens monitor restore`."""

from typing import Annotated

import typer

from eigenlens.cli.console import show
from eigenlens.cli.monitor_run import MonitorFile


def command(
    model: MonitorFile,
    version: Annotated[
        int | None, typer.Argument(metavar="[VERSION]", help="Leave it out to list the versions.")
    ] = None,
) -> None:
    """Put another of the model's versions back in use. None is discarded."""
    from eigenlens.monitor.report.text import versions_grid
    from eigenlens.monitor.watch import open_monitor
    from eigenlens.persist.storage import save
    from eigenlens.report.terminal import table

    monitor = open_monitor(model)
    if version is not None:
        save(monitor := monitor.restore(version), model)
    show(table(versions_grid(monitor)))
