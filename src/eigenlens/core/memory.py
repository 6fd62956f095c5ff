"""Refuse, before it starts, a job that cannot fit in this machine's memory."""

from contextlib import suppress
from pathlib import Path

import psutil

from eigenlens.errors import InputError
from eigenlens.messages import tr

_CGROUP = Path("/sys/fs/cgroup")
_CGROUP_FILES = (
    ("memory.max", "memory.stat", "anon"),
    ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
)
"""In versions 2 and 1: a container's limit, its statistics, and the name of what is in use."""


def free_memory() -> int:
    """The bytes that are free, within a container's limit if there is one."""
    free = int(psutil.virtual_memory().available)
    for limit, statistics, used in _CGROUP_FILES:
        with suppress(OSError, ValueError, KeyError):  # no container, or a limit of "max"
            counts = dict(map(str.split, (_CGROUP / statistics).read_text().splitlines()))
            free = min(free, int((_CGROUP / limit).read_text()) - int(counts[used]))
    return max(free, 0)


def fits_in_memory(n_bytes: float) -> bool:
    """Whether this many more bytes can be had now."""
    return n_bytes < 1e8 or n_bytes < free_memory()


def require_memory(n_bytes: float, job: str, remedy: str) -> None:
    """Raise an `InputError` that names the job, its need and the remedy, unless it fits."""
    if not fits_in_memory(n_bytes):
        free = free_memory()
        raise InputError(
            tr(
                "{job} would need about {needed_gb:,.1f} GB of memory, and {free_gb:,.1f} GB is "
                "free; {remedy}",
                job=job,
                needed_gb=n_bytes / 1e9,
                free_gb=free / 1e9,
                remedy=remedy,
            )
        )
