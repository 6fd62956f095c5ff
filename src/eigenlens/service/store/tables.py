"""The state's tables. Each script makes one format from the one before; a new state runs all."""

import sqlite3

APPLICATION_ID = int.from_bytes(b"EigL")
_STREAM = "stream INTEGER NOT NULL REFERENCES streams ON DELETE CASCADE"
_FORMAT_1 = f"""
PRAGMA application_id = {APPLICATION_ID};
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
"""
# An event's `source` is its id in the monitor, `alerted` the severity of its latest alert, and
# `withheld` says that a shelf has held an alert back.
_FORMAT_2 = f"""
ALTER TABLE streams ADD model_sha256 TEXT;
UPDATE streams SET model_sha256 = (SELECT model_sha256 FROM served);
CREATE TABLE versions (
    {_STREAM}, model_sha256 TEXT NOT NULL, npz BLOB NOT NULL, PRIMARY KEY (stream, model_sha256));
INSERT INTO versions SELECT stream, model_sha256, npz FROM models, served;
DROP TABLE models;
DROP TABLE served;
CREATE TABLE record_formats (
    {_STREAM}, first_row INTEGER NOT NULL, body TEXT NOT NULL, PRIMARY KEY (stream, first_row));

ALTER TABLE events ADD source INTEGER;
ALTER TABLE events ADD time TEXT;
ALTER TABLE events ADD alerted TEXT;
ALTER TABLE events ADD withheld INTEGER NOT NULL DEFAULT 0;
UPDATE events SET source = id, time = coalesce(
    json_extract(body, '$.start_time'),
    (SELECT min(received) FROM batches
     WHERE stream = events.stream AND end_row > json_extract(body, '$.start')));
CREATE INDEX events_by_time ON events (time);
CREATE INDEX open_events ON events (stream, id) WHERE open;
CREATE INDEX unacknowledged_events ON events (stream) WHERE acknowledged IS NULL;

CREATE TABLE journal (
    serial INTEGER PRIMARY KEY, {_STREAM}, event INTEGER, time TEXT NOT NULL,
    action TEXT NOT NULL, details TEXT NOT NULL);
CREATE INDEX journal_by_event ON journal (stream, event);
INSERT INTO journal (stream, event, time, action, details)
    SELECT stream, id, acknowledged, 'acknowledged', json_object('comment', comment)
    FROM events WHERE acknowledged IS NOT NULL;
CREATE TABLE shelves (
    {_STREAM}, target NOT NULL, until TEXT NOT NULL, PRIMARY KEY (stream, target));

ALTER TABLE alerts ADD destination TEXT NOT NULL DEFAULT 'webhook';
CREATE INDEX alerts_in_turn ON alerts (destination, retry_at);
CREATE TABLE probe (bytes BLOB);
"""
_FORMATS = (_FORMAT_1, _FORMAT_2)
FORMAT_VERSION = len(_FORMATS)


def upgrade(db: sqlite3.Connection, version: int) -> None:
    """Bring a state from this format, 0 for an empty file, to the latest, whole or not at all."""
    if scripts := "".join(_FORMATS[version:]):
        db.executescript(f"BEGIN; {scripts} PRAGMA user_version = {FORMAT_VERSION}; COMMIT")
