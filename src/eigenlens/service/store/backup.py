"""Copy a state to one whole file while it is served, and put such a file back."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from eigenlens.errors import InputError
from eigenlens.io.atomic import replacing
from eigenlens.messages import tr
from eigenlens.service.store.database import beside, checked_format, explained, read_only, sole_use
from eigenlens.service.store.tables import APPLICATION_ID

_PARTS = ("", "-wal", "-shm")  # the state goes first, so that it is never there without its log


def back_up(state: Path, backup: Path) -> int:
    """Write all that has been committed, and return the number of streams."""
    if beside(backup, "lock").exists() or (backup.is_file() and not _is_backup(backup)):
        raise InputError(tr("{path} exists and is no backup; give another name", path=backup))
    with replacing(backup, [state]) as draft:
        return _copy(state, draft)


def recover(backup: Path, state: Path) -> int:
    """Put a backup in the place of a state that no server holds. Return the number of streams.

    The state that was there moves aside with its log, to a name that ends in `.replaced`.
    """
    with sole_use(state), replacing(state, [backup]) as draft:
        n_streams = _copy(backup, draft)
        for suffix in _PARTS if state.exists() else ():
            Path(f"{state.resolve()}.replaced{suffix}").unlink(missing_ok=True)
        for suffix in _PARTS:
            with suppress(FileNotFoundError):
                Path(f"{state.resolve()}{suffix}").replace(f"{state.resolve()}.replaced{suffix}")
    return n_streams


def _is_backup(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.read(72)
    return not header or int.from_bytes(header[68:]) == APPLICATION_ID


def _copy(source: Path, draft: Path) -> int:
    source.stat()  # names a missing file better than SQLite does
    with explained(source), read_only(source) as db, closing(sqlite3.connect(draft)) as copy:
        if not checked_format(db, source, every_page=True):
            raise InputError(tr("{path} holds no state", path=source))
        db.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")
        return int(copy.execute("SELECT count(*) FROM streams").fetchone()[0])
