"""Keep a file's numbers on disk for a fit that needs many passes, to spare parsing it again."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile, gettempdir

import numpy as np

from eigenlens.core.blocks import Rows

_SPARE_BYTES = 1 << 30


@contextmanager
def spooled(batches: Callable[[], Iterable[Rows]]) -> Iterator[Callable[[], Iterator[Rows]]]:
    """`batches`, of which the second pass is copied, while the disk has room, and then replayed."""
    passes, copied = 0, 0

    def replay() -> Iterator[Rows]:
        nonlocal passes, copied
        passes += 1
        file.seek(0)
        if copied:
            yield from (np.load(file) for _ in range(copied))
            return
        copying, count = passes > 1, 0
        for rows in batches():
            copying = copying and shutil.disk_usage(gettempdir()).free > _SPARE_BYTES
            if copying:
                np.save(file, rows)
                count += 1
            yield rows
        copied = count if copying else 0
        file.truncate(None if copying else 0)

    with TemporaryFile() as file:
        yield replay
