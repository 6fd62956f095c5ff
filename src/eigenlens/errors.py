"""The errors that bad input raises. The command prints them as one message, without a traceback."""

import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

from eigenlens.messages import marked, quoted, setting, tr, trn

_SYSTEM_REASONS = (
    marked("No such file or directory"), marked("Permission denied"), marked("Is a directory"),
    marked("Not a directory"), marked("File exists"), marked("No space left on device"),
    marked("Read-only file system"),
)  # fmt: skip


class InputError(ValueError):
    """The data, a file or a setting cannot be used; the message says why and what to do."""


class ColumnError(InputError):
    """A fault in certain columns, which the numerics know by position and a caller may name.

    `template` is a translated sentence that still holds `{columns}`, where they are to be listed.
    A message with other fields passes that one through `tr` as `{{columns}}`.
    """

    def __init__(self, template: str, columns: Iterable[int]) -> None:
        self.template = template
        self.columns = [int(column) for column in columns]
        self.names: Sequence[str] | None = None
        super().__init__(template, self.columns)

    def __str__(self) -> str:
        names = self.names
        labels = [repr(str(names[j])) if names else str(j) for j in self.columns]
        named = trn("column {names}", "columns {names}", len(labels), names=listing(labels))
        return self.template.replace("{columns}", named)


class MissingValuesError(ColumnError):
    """Cells are missing (NaN) where only complete rows will do."""


class RangeError(ColumnError):
    """Values are so large or so small that float64 cannot hold their squares."""


class MissingExtraError(ImportError):
    """An optional dependency is not installed."""


@contextmanager
def naming(names: Sequence[str] | None) -> Iterator[None]:
    """Make any `ColumnError` raised inside speak of these names instead of positions."""
    try:
        yield
    except ColumnError as error:
        if error.names is None:
            error.names = names
        raise


def check_choice(keyword: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is none of a setting's choices."""
    if value not in tuple(choices):
        raise InputError(
            tr(
                "{option} must be one of {choices}; got {value!r}",
                option=setting(keyword).rstrip("="),
                choices=", ".join(choices),
                value=value,
            )
        )


def listing(items: Iterable[object], limit: int = 5) -> str:
    """Join items for a message.

    >>> listing("abcdefg")
    'a, b, c, d, e and 2 more'
    """
    words = [str(item) for item in items]
    shown = tr(", ").join(words[:limit])
    if len(words) <= limit:
        return shown
    return tr("{items} and {n:,} more", items=shown, n=len(words) - limit)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say in one line how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            tr(
                "this needs the {extra} extra; to add it, run {command}",
                extra=extra,
                command=f'{quoted(sys.executable)} -m pip install "eigenlens[{extra}]"',
            )
        ) from error


def system_reason(error: OSError) -> str:
    """Why the operating system refused, translated if it is one of the usual reasons."""
    return tr(error.strerror) if error.strerror in _SYSTEM_REASONS else error.strerror or str(error)
