"""A stream's running state in the database, in the model file's encoding."""

import io
import json
import sqlite3
from collections.abc import Hashable
from typing import Any

import numpy as np

from eigenlens.persist.codec import Arrays, decode, encode


class Snapshots:
    """Stores each new state of one stream.

    An array that has not changed is not written again, so a row costs a few vectors although the
    state holds matrices. In the `constant` part of a state, whose arrays are large and never
    written to, that is told by identity; elsewhere by content.
    """

    def __init__(self, db: sqlite3.Connection, stream: int) -> None:
        self._db, self._stream = db, stream
        # By what tells an array apart: its row's id, and itself, which keeps an identity unique.
        self._stored: dict[Hashable, tuple[int, np.ndarray]] = {}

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

    def save(self, parts: dict[str, Any], constant: str) -> None:
        """Replace the stored state, within the caller's transaction."""
        arrays: Arrays = {}
        pairs, marks = [], dict[str, Hashable]()
        for part, value in parts.items():
            pairs.append([part, encode(value, arrays)])
            for name in arrays.keys() - marks:
                array = arrays[name]
                marks[name] = id(array) if part == constant else _content(name, array)
        stale = [(self._stored.pop(mark)[0],) for mark in self._stored.keys() - marks.values()]
        self._db.executemany("DELETE FROM arrays WHERE id = ?", stale)
        for name, mark in marks.items():
            if mark not in self._stored:
                self._stored[mark] = self._insert(arrays[name]), arrays[name]
        keys = {name: self._stored[mark][0] for name, mark in marks.items()}
        text = json.dumps({"tree": {"dict": pairs}, "arrays": keys})
        self._db.execute("UPDATE streams SET snapshot = ? WHERE id = ?", (text, self._stream))

    def _insert(self, array: np.ndarray) -> int:
        npy = io.BytesIO()
        np.save(npy, array, allow_pickle=False)
        query = "INSERT INTO arrays (stream, npy) VALUES (?, ?)"
        return self._db.execute(query, (self._stream, npy.getvalue())).lastrowid or 0


def _content(name: str, array: np.ndarray) -> Hashable:
    return name, array.shape, array.dtype, array.tobytes()
