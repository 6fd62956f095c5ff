"""Bring the fields that an earlier release stored to those that its type has today."""

from collections.abc import Callable
from typing import Any

from eigenlens.table.reasons import PUBLISHED

Fields = dict[str, Any]


def _column(fields: Fields) -> Fields:
    """Format 1 stored a reason as it was printed."""
    codes = {words: code for code, words in PUBLISHED.items()}
    reason = fields.get("reason", "")
    return fields | {"reason": codes.get(reason, reason)}


MIGRATIONS: dict[str, Callable[[Fields], Fields]] = {
    "Column": _column,
}
"""By stored name. Each takes decoded fields under their stored names, and leaves today's alone."""
