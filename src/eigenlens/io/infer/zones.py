"""The time zone that follows a time of day, as an offset from UTC."""

import polars as pl

ZONE = r"(?P<zone>[a-z]{1,4})?(?:(?P<ahead>[-+]\d\d?):?(?P<ahead_minutes>\d\d)?)?"
"""Matches Z, EDT, +05:30 and GMT+8, in lower case."""

_HOURS = {
    "z": 0, "ut": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2,
    "mez": 1, "mesz": 2, "eet": 2, "eest": 3, "msk": 3, "sast": 2, "ict": 7, "wib": 7, "hkt": 8,
    "sgt": 8, "awst": 8, "jst": 9, "kst": 9, "acst": 9.5, "acdt": 10.5, "aest": 10, "aedt": 11,
    "nzst": 12, "nzdt": 13, "brt": -3, "adt": -3, "ast": -4, "edt": -4, "est": -5, "cdt": -5,
    "mdt": -6, "mst": -7, "pdt": -7, "pst": -8, "akdt": -8, "akst": -9, "hst": -10,
}  # fmt: skip
_CENTRAL = -6


def minutes_east(*, zoned: bool) -> pl.Expr:
    """The offset that the groups of `ZONE` give, and null where they give none.

    CST stands for Chicago and for China. It is Chicago's in a table that is otherwise `zoned`, and
    elsewhere stays as it is spelled, with CDT an hour ahead of it.
    """
    hours = _HOURS | ({"cst": _CENTRAL} if zoned else {"cdt": 1})
    minutes = {name: int(60 * ahead) for name, ahead in hours.items()}
    named = pl.col("zone").replace_strict(minutes, default=None, return_dtype=pl.Int64)
    sign = pl.when(pl.col("ahead").str.starts_with("-")).then(-1).otherwise(1)
    part = pl.col("ahead_minutes").cast(pl.Int64).fill_null(0)
    return pl.coalesce(60 * pl.col("ahead").cast(pl.Int64) + sign * part, named)


def first_offset(fields: pl.DataFrame) -> int | None:
    """The offset of the first row that has one, from the groups of `ZONE`."""
    zoned = bool((fields["zone"] == "cdt").any())
    offsets = fields.select(minutes_east(zoned=zoned)).to_series().drop_nulls()
    return int(offsets[0]) if len(offsets) else None
