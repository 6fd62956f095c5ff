"""What a user can say about how a table is to be read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """Each setting settles something that is otherwise decided from the file itself."""

    columns: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    id: tuple[str, ...] = ()
    time: tuple[str, ...] = ()
    na: tuple[str, ...] = ()
    sheet: str | None = None
    header_row: int | None = None
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    transpose: bool = False
