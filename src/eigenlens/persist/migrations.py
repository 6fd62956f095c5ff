"""Bring the fields that an earlier release stored to those that its type has today."""

from collections.abc import Callable
from typing import Any

Fields = dict[str, Any]

MIGRATIONS: dict[str, Callable[[Fields], Fields]] = {}
"""By stored name. Each takes decoded fields under their stored names, and leaves today's alone."""
