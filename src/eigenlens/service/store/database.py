"""The state file: one SQLite database, which one server writes and anyone may read."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from eigenlens.errors import InputError
from eigenlens.messages import marked, tr
from eigenlens.service.store.tables import APPLICATION_ID, FORMAT_VERSION, upgrade

_PAGE_BYTES = 16_384  # larger pages write batches faster, and single rows slower
_IN_WAL_MODE = b"\2\2"  # bytes 18 and 19 of the file
_DAMAGED = marked(
    "{path} is damaged; put a backup in its place with `eigenlens monitor recover`, or give "
    "another --state"
)
_PROBLEMS = {
    "SQLITE_BUSY": marked(
        "{path} is in use by another server; stop that one, or give another --state"
    ),
    "SQLITE_NOTADB": marked("{path} is not an eigenlens state file; give another --state"),
    "SQLITE_CORRUPT": _DAMAGED,
}


@contextmanager
def open_state(path: Path) -> Iterator[sqlite3.Connection]:
    """Hold the state, created or upgraded as needed. A file that is refused is left as it was."""
    with sole_use(path), ExitStack() as opened:
        with explained(path):
            version = _stored_format(path)
            db = sqlite3.connect(path.absolute(), 1, isolation_level=None, check_same_thread=False)
            opened.callback(db.close)
            db.executescript(
                f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA journal_mode = WAL;"
                "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY;"
                f"PRAGMA journal_size_limit = {32 << 20}; PRAGMA secure_delete = FAST"
            )
            upgrade(db, version)
        db.row_factory = sqlite3.Row
        yield db


@contextmanager
def sole_use(path: Path) -> Iterator[None]:
    """Keep other servers off a state. The system frees the lock if the process is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        with explained(path):
            lock = held.enter_context(closing(sqlite3.connect(beside(path, "lock"), 0.2)))
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        yield


@contextmanager
def read_only(path: Path) -> Iterator[sqlite3.Connection]:
    """A view of the state at one moment, which holds up no writer."""
    address = f"{path.resolve().as_uri()}?mode=ro"
    with closing(sqlite3.connect(address, 1, uri=True, check_same_thread=False)) as db:
        db.row_factory = sqlite3.Row
        db.execute("BEGIN")
        yield db


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn SQLite's errors about this file into messages that say what to do."""
    try:
        yield
    except sqlite3.Error as error:
        message = _PROBLEMS.get(
            error.sqlite_errorname, marked("{path} cannot be used as the state: {error}")
        )
        raise InputError(tr(message, path=path, error=error)) from error


def beside(path: Path, suffix: str) -> Path:
    """One of the files that go with a state: its `wal`, `shm` or `lock`."""
    return Path(f"{path.resolve()}-{suffix}")


def now(later: float = 0) -> str:
    """The time in UTC, or so many seconds later, as ISO text."""
    moment = datetime.fromtimestamp(time.time() + later, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def seconds_of(iso: str) -> float:
    """A time from `now`, in seconds since 1970."""
    return datetime.fromisoformat(iso).timestamp()


def checked_format(db: sqlite3.Connection, path: Path, *, every_page: bool) -> int:
    """The format of a state that this release can read, or 0 for an empty database."""
    owner, version, n_tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not (owner or n_tables):
        return 0
    if owner != APPLICATION_ID:
        raise InputError(
            tr("{path} is another program's database; give another --state", path=path)
        )
    if version > FORMAT_VERSION:
        raise InputError(
            tr(
                "{path} is in state format {version}, from a newer eigenlens; this one reads up "
                "to format {latest}, so upgrade it or give another --state",
                path=path,
                version=version,
                latest=FORMAT_VERSION,
            )
        )
    if every_page and db.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
        raise InputError(tr(_DAMAGED, path=path))
    return int(version)


def _stored_format(path: Path) -> int:
    """SQLite applies whatever log lies beside a file, so after a hard stop the two are checked."""
    if not path.exists():
        return 0
    with path.open("rb") as file:
        header = file.read(20)
    if len(header) == 1:  # SQLite would take it for empty
        raise InputError(tr(_PROBLEMS["SQLITE_NOTADB"], path=path))
    log = beside(path, "wal")
    hard_stop = log.exists() and log.stat().st_size > 0
    if hard_stop and header and header[18:] != _IN_WAL_MODE:
        raise InputError(
            tr(
                "{path} is a backup, and {log} is left from the state that it replaced; "
                "put backups in place with `eigenlens monitor recover`",
                path=path,
                log=log.name,
            )
        )
    with read_only(path) as db:
        return checked_format(db, path, every_page=hard_stop)
