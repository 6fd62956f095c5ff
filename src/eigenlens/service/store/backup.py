"""Copy a state to one whole file while it is served, and put such a file back."""

import sqlite3
from contextlib import closing
from pathlib import Path

from eigenlens.errors import InputError
from eigenlens.io.atomic import replacing
from eigenlens.messages import tr
from eigenlens.service.store.database import beside, checked_format, explained, read_only, sole_use

_LOGS = ("wal", "shm")


def back_up(state: Path, backup: Path) -> int:
    """Write all that has been committed, and return the number of streams."""
    if beside(backup, "wal").exists():
        raise InputError(
            tr("{path} is a server's state; give the backup another name", path=backup)
        )
    with replacing(backup, [state]) as draft:
        return _copy(state, draft)


def recover(backup: Path, state: Path) -> int:
    """Replace a state that no server holds, and its log with it. Return the number of streams."""
    with sole_use(state), replacing(state, [backup]) as draft:
        n_streams = _copy(backup, draft)
        for suffix in _LOGS:
            beside(state, suffix).unlink(missing_ok=True)
    return n_streams


def _copy(source: Path, draft: Path) -> int:
    source.stat()  # names a missing file better than SQLite does
    with explained(source), read_only(source) as db, closing(sqlite3.connect(draft)) as copy:
        if not checked_format(db, source, every_page=True):
            raise InputError(tr("{path} holds no state", path=source))
        db.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")
        return int(copy.execute("SELECT count(*) FROM streams").fetchone()[0])
