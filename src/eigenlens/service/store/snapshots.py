"""A stream's running state in the database, in the model file's encoding."""

import io
import json
import sqlite3
from typing import Any

import numpy as np

from eigenlens.persist.codec import Arrays, decode, encode


class Snapshots:
    """Stores each new state of one stream.

    An array that is the very object stored last time is not written again, so a row costs a few
    vectors although the state holds matrices. Arrays in a state must therefore never be changed.
    """

    def __init__(self, db: sqlite3.Connection, stream: int) -> None:
        self._db, self._stream = db, stream
        self._stored: dict[int, tuple[int, np.ndarray]] = {}  # holding an array keeps its id unique

    def load(self) -> Any:
        """The last state that was saved, or None."""
        query = "SELECT snapshot FROM streams WHERE id = ?"
        if (text := self._db.execute(query, (self._stream,)).fetchone()[0]) is None:
            return None
        snapshot = json.loads(text)
        found = self._db.execute("SELECT id, npy FROM arrays WHERE stream = ?", (self._stream,))
        arrays = {key: np.load(io.BytesIO(npy), allow_pickle=False) for key, npy in found}
        self._stored = {id(array): (key, array) for key, array in arrays.items()}
        return decode(snapshot["tree"], {n: arrays[key] for n, key in snapshot["arrays"].items()})

    def save(self, state: Any) -> None:
        """Replace the stored state, within the caller's transaction."""
        arrays: Arrays = {}
        tree = encode(state, arrays)
        wanted = {id(array): array for array in arrays.values()}
        stale = [(self._stored.pop(identity)[0],) for identity in self._stored.keys() - wanted]
        self._db.executemany("DELETE FROM arrays WHERE id = ?", stale)
        for identity, array in wanted.items():
            if identity not in self._stored:
                self._stored[identity] = self._insert(array), array
        keys = {name: self._stored[id(array)][0] for name, array in arrays.items()}
        text = json.dumps({"tree": tree, "arrays": keys})
        self._db.execute("UPDATE streams SET snapshot = ? WHERE id = ?", (text, self._stream))

    def _insert(self, array: np.ndarray) -> int:
        npy = io.BytesIO()
        np.save(npy, array, allow_pickle=False)
        query = "INSERT INTO arrays (stream, npy) VALUES (?, ?)"
        return self._db.execute(query, (self._stream, npy.getvalue())).lastrowid or 0
