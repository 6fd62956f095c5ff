"""`eigenlens monitor backup`."""

from pathlib import Path
from typing import Annotated

import typer

from eigenlens.cli.console import note
from eigenlens.messages import trn

StateFile = Annotated[Path, typer.Argument(metavar="STATE", help="The service's state file.")]
BackupFile = Annotated[Path, typer.Argument(metavar="BACKUP", help="The backup, one whole file.")]


def command(state: StateFile, backup: BackupFile) -> None:
    """Copy the service's state safely, while the server runs or after it was killed."""
    from eigenlens.service.store.backup import back_up

    n_streams = back_up(state, backup)
    note(
        trn("Wrote {n:,} stream to {path}", "Wrote {n:,} streams to {path}", n_streams, path=backup)
    )
