"""Refuse, before it starts, a job that cannot fit in this machine's memory."""

import psutil

from eigenlens.errors import InputError
from eigenlens.messages import tr


def fits_in_memory(n_bytes: float) -> bool:
    """Whether this many more bytes can be had now."""
    return n_bytes < 1e8 or n_bytes < psutil.virtual_memory().available


def require_memory(n_bytes: float, job: str, remedy: str) -> None:
    """Raise an `InputError` that names the job, its need and the remedy, unless it fits."""
    if not fits_in_memory(n_bytes):
        free = psutil.virtual_memory().available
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
