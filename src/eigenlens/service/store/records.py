"""What is kept of each row, and how rows that an earlier model or release kept are read."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

_FORMAT_1_CHARTS = (("sudden", "sustained", "single sensor"), ("T²", "SPE"))


@dataclass(frozen=True)
class RecordFormat:
    """The names behind a record's numbers. State format 1 kept no `health` and no `stopped`."""

    columns: tuple[str, ...]
    charts: tuple[str, ...]
    state_format: int = 2

    def blank(self, n_rows: int, n_scores: int) -> np.ndarray:
        """Records that say nothing. `suspect` is a column's position, or -1."""
        return _blank_record(self, n_scores).repeat(n_rows)

    def read(self, stored: bytes, n_scores: int, written: "RecordFormat") -> np.ndarray:
        """Records in this format, from bytes in another. Columns and charts are matched by name."""
        old = np.frombuffer(stored, _blank_record(written, n_scores).dtype)
        if written == self:
            return old
        new = self.blank(len(old), n_scores)
        columns = _places(written.columns, self.columns)
        charts = _places(written.charts, self.charts)
        new["health"] = np.fmax.reduce(old["statistics"] / old["limits"], axis=1)
        by_name = {"readings": columns, "statistics": charts, "limits": charts}
        for name in old.dtype.names or ():
            if (places := by_name.get(name)) is None:
                new[name] = old[name]
            else:
                new[name][:, places[places >= 0]] = old[name][:, places >= 0]
        new["suspect"] = np.append(columns, -1)[old["suspect"]]
        return new


def format_1(
    columns: tuple[str, ...], n_bytes: int, n_scores: int, n_rows: int | None
) -> RecordFormat | None:
    """State format 1 kept no names. This is the format, if any, of which a batch has the size."""
    for charts in _FORMAT_1_CHARTS:
        candidate = RecordFormat(columns, charts, 1)
        count, rest = divmod(n_bytes, _blank_record(candidate, n_scores).itemsize)
        if not rest and n_rows in (None, count):
            return candidate
    return None


@lru_cache(maxsize=256)
def _blank_record(form: RecordFormat, n_scores: int) -> np.ndarray:
    n_charts = len(form.charts)
    fields = [
        ("time", "<M8[us]", (), np.datetime64("NaT", "us")),
        ("readings", "<f8", (len(form.columns),), np.nan),
        ("statistics", "<f8", (n_charts,), np.nan),
        ("limits", "<f8", (n_charts,), np.nan),
        ("scores", "<f8", (n_scores,), np.nan),
        ("suspect", "<i4", (), -1),
        ("alarm", "?", (), False),
        ("scored", "?", (), False),
    ]
    if form.state_format > 1:
        fields += [("stopped", "?", (), False), ("health", "<f8", (), np.nan)]
    record = np.zeros(1, np.dtype([field[:3] for field in fields], align=True))
    for name, _, _, nothing in fields:
        record[name] = nothing
    return record


@lru_cache(maxsize=256)
def _places(names: tuple[str, ...], among: tuple[str, ...]) -> np.ndarray:
    place = {name: j for j, name in enumerate(among)}
    return np.array([place.get(name, -1) for name in names], np.intp)
