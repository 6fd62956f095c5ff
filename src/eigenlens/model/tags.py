"""Read a tag list: what each column measures, its unit and where its sensor is."""

from collections.abc import Sequence

import polars as pl

from eigenlens.data.atomic import PathLike
from eigenlens.model.chain import Tag


def read_tags(path: PathLike, columns: Sequence[str]) -> dict[str, Tag]:
    """The tags of these columns, matched by name or else by position."""
    rows = pl.read_csv(path, infer_schema=False).fill_null("").rows()
    if {row[0] for row in rows} & set(columns):
        return {row[0]: Tag(*row[1:4]) for row in rows if row[0] in columns}
    return {name: Tag(*row[1:4]) for name, row in zip(columns, rows, strict=True)}
