"""Pivot a table of sample, variable and value, in which a row is a sample and no moment."""

import polars as pl

from eigenlens.errors import InputError, listing
from eigenlens.io.formats.sheet import Header, Sheet, check_width, sliced
from eigenlens.io.infer.header import distinct_names
from eigenlens.io.infer.names import means, words_of
from eigenlens.io.layouts.long import Channel
from eigenlens.messages import setting, tr


def tidy_sheet(name: str, readings: pl.DataFrame, channel: Channel) -> Sheet | None:
    """A row for each sample, or each place and time; None if the readings are one plant's."""
    if len(channel.keys) < 2 or not means(words_of(channel.keys[0]), "tag") or channel.quality:
        return None
    if not 1 < (n_tags := readings["key0"].n_unique()) <= readings.height / 2:
        return None
    keys = {f"key{i}": key for i, key in enumerate(channel.keys) if i}
    keys = {k: key for k, key in keys.items() if 1 < readings[k].n_unique() < readings.height}
    if channel.times:
        keys = {k: key for k, key in keys.items() if means(words_of(key), "observations")}
    else:  # what only restates the variable, as its group does, is no part of a sample's name
        keys = {k: key for k, key in keys.items() if readings.n_unique([k, "key0"]) > n_tags}
    if not keys:
        return None
    keys |= {f"time{i}": time for i, time in enumerate(channel.times)}
    readings = readings.drop_nulls("key0").with_columns(pl.col("key0").str.strip_chars())
    tags = readings["key0"].unique(maintain_order=True).to_list()
    check_width(len(tags))
    _refuse_repeated(readings, keys, channel)
    numbered = readings.with_columns(pl.col("key0").replace_strict(tags, range(len(tags))))
    frame = numbered.pivot("key0", index=list(keys), values="value")
    units = dict(readings.select("key0", "unit").drop_nulls().unique(maintain_order=True).rows())
    own = distinct_names([*tags, *keys.values()]).names[len(tags) :]
    note = tr(
        "Pivoted {n_values:,} values into a row for each {keys}, and a column for each {tag!r}.",
        n_values=readings.height,
        keys=listing(map(repr, keys.values())),
        tag=channel.keys[0],
    )
    index = frozenset(own[:1] if len(own) == 1 else ())
    header = Header((*own, *tags), units=units)
    return Sheet(name, header, lambda: sliced(frame), typed=True, notes=(note,), index=index)


def _refuse_repeated(readings: pl.DataFrame, keys: dict[str, str], channel: Channel) -> None:
    cells = readings.select(*keys, "key0")
    if len(repeated := cells.filter(cells.is_duplicated())):
        raise InputError(
            tr(
                "it lists one value a line, and has several for {cell}; add a column that tells "
                "them apart, or give {columns} to read it as it stands",
                cell=listing(map(repr, repeated.row(0))),
                columns=setting("columns", channel.value),
            )
        )
