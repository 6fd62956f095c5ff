"""The state file: one SQLite database, held by one server, for one model."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from eigenlens.errors import InputError
from eigenlens.messages import marked, tr

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"EigL")
_PAGE_BYTES = 16_384  # larger pages write batches faster, and single rows slower
_PROBLEMS = {
    "SQLITE_BUSY": marked(
        "{path} is in use by another server; stop that one, or give another --state"
    ),
    "SQLITE_NOTADB": marked("{path} is not an eigenlens state file; give another --state"),
    "SQLITE_CORRUPT": marked("{path} is damaged; restore a copy, or give another --state"),
}
_STREAM = "stream INTEGER NOT NULL REFERENCES streams ON DELETE CASCADE"
_TABLES = f"""
CREATE TABLE served (model_sha256 TEXT NOT NULL);
CREATE TABLE streams (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, uid TEXT NOT NULL,
    n_rows INTEGER NOT NULL DEFAULT 0, n_alarms INTEGER NOT NULL DEFAULT 0,
    received TEXT, snapshot TEXT);
CREATE TABLE arrays (id INTEGER PRIMARY KEY, {_STREAM}, npy BLOB NOT NULL);
CREATE TABLE models ({_STREAM} PRIMARY KEY, npz BLOB NOT NULL);
CREATE TABLE batches (
    {_STREAM}, end_row INTEGER NOT NULL, n_scores INTEGER NOT NULL, received TEXT NOT NULL,
    details TEXT NOT NULL, records BLOB NOT NULL, PRIMARY KEY (stream, end_row));
CREATE TABLE keys (
    {_STREAM}, serial INTEGER NOT NULL, key TEXT NOT NULL, sha256 BLOB NOT NULL,
    end_row INTEGER NOT NULL, PRIMARY KEY (stream, serial), UNIQUE (stream, key)) WITHOUT ROWID;
CREATE TABLE events (
    {_STREAM}, id INTEGER NOT NULL, open INTEGER NOT NULL, acknowledged TEXT, comment TEXT,
    body TEXT NOT NULL, PRIMARY KEY (stream, id));
CREATE TABLE alerts (
    serial INTEGER PRIMARY KEY, id TEXT NOT NULL, retry_at REAL NOT NULL DEFAULT 0,
    body TEXT NOT NULL);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
"""


def open_state(path: Path, model_sha256: str) -> sqlite3.Connection:
    """Open or create the state. A file that is refused is left as it was."""
    if path.is_file() and path.stat().st_size == 1:  # SQLite would take it for empty
        raise InputError(tr(_PROBLEMS["SQLITE_NOTADB"], path=path))
    path.parent.mkdir(parents=True, exist_ok=True)
    with _explained(path):
        db = sqlite3.connect(path.absolute(), 0.2, isolation_level=None, check_same_thread=False)
    try:
        with _explained(path):
            _claim(db, path, model_sha256)
    except InputError:
        db.close()
        raise
    db.row_factory = sqlite3.Row
    return db


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """Everything in the block reaches the disk before it ends, or nothing does."""
    db.execute("BEGIN")
    with db:
        yield


def now() -> str:
    """The time in UTC, as ISO text."""
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _claim(db: sqlite3.Connection, path: Path, model_sha256: str) -> None:
    # The lock lasts as long as the connection, and the system frees it if the process is killed.
    db.execute("PRAGMA locking_mode = EXCLUSIVE")
    db.executescript("BEGIN EXCLUSIVE; ROLLBACK")
    owner, version, n_tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not (owner or n_tables):
        db.executescript(f"PRAGMA page_size = {_PAGE_BYTES}; VACUUM; BEGIN; {_TABLES}")
        db.execute("INSERT INTO served VALUES (?)", (model_sha256,))
        db.commit()
    elif owner != _APPLICATION_ID:
        raise InputError(
            tr("{path} is another program's database; give another --state", path=path)
        )
    elif version > FORMAT_VERSION:
        raise InputError(
            tr(
                "{path} is in state format {version}, from a newer eigenlens; this one reads up "
                "to format {latest}, so upgrade it or give another --state",
                path=path,
                version=version,
                latest=FORMAT_VERSION,
            )
        )
    elif db.execute("SELECT model_sha256 FROM served").fetchone() != (model_sha256,):
        raise InputError(
            tr(
                "{path} holds the streams of another model file; serve that file, or give another "
                "--state to start afresh",
                path=path,
            )
        )
    db.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
        f"PRAGMA journal_size_limit = {32 << 20}; PRAGMA secure_delete = FAST"
    )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        message = _PROBLEMS.get(
            error.sqlite_errorname, marked("{path} cannot be used as the state: {error}")
        )
        raise InputError(tr(message, path=path, error=error)) from error
