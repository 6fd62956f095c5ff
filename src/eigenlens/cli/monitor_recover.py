"""`eigenlens monitor recover`."""

from eigenlens.cli.console import note
from eigenlens.cli.monitor_backup import BackupFile, StateFile
from eigenlens.messages import trn


def command(backup: BackupFile, state: StateFile) -> None:
    """Replace the state of a stopped server with a backup."""
    from eigenlens.service.store.backup import recover

    n_streams = recover(backup, state)
    note(
        trn("Wrote {n:,} stream to {path}", "Wrote {n:,} streams to {path}", n_streams, path=state)
    )
