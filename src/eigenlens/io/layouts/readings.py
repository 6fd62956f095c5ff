"""Gather the readings of a long export, and find the columns that name their tags."""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from eigenlens.core.memory import require_memory
from eigenlens.errors import InputError, listing
from eigenlens.io.findings import Findings
from eigenlens.io.formats.sheet import Sheet
from eigenlens.io.infer.cells import WORD
from eigenlens.io.infer.header_rows import clean_name
from eigenlens.io.infer.names import means, words_of
from eigenlens.io.layouts.long import Channel
from eigenlens.io.passes import blocks
from eigenlens.io.plan import ReadConfig, named
from eigenlens.io.rows import Block, unreadable
from eigenlens.messages import tr
from eigenlens.table.schema import positions

_DISTINCT = 0.8  # the share of readings that a tag and a time must tell apart


def read_readings(
    sheets: Iterable[Sheet],
    channels: Sequence[Channel],
    config: ReadConfig,
    findings: Findings,
    *,
    several: bool,
) -> Iterator[pl.DataFrame]:
    """Frames with a row a reading: its value or word, quality, times, and what names its tag."""
    size = 0.0
    for sheet in sheets:
        findings.begin(sheet, several=several)
        names = sheet.header.names
        if absent := [n for channel in channels for n in channel.columns if n not in names]:
            raise InputError(
                tr(
                    "{file} lacks {columns}, which the first file has",
                    file=sheet.name,
                    columns=listing(map(repr, absent)),
                )
            )
        values = positions([channel.value for channel in channels], names)
        for block, oddities, _ in blocks(sheet, frozenset(values), config):
            findings.record((odd for odd in oddities if odd.kind != "short"), sheet)
            findings.record(
                (odd for odd in unreadable(block, values, names, sheet) if odd.kind != "text"),
                sheet,
            )
            for channel, j in zip(channels, values, strict=True):
                yield (frame := _channel_readings(block, names, channel, j))
                size += frame.estimated_size()
            require_memory(3 * size, tr("aligning the readings"), tr("use fewer rows"))


def _channel_readings(block: Block, names: Sequence[str], channel: Channel, j: int) -> pl.DataFrame:
    def text(name: str | None) -> pl.Series | None:
        return named(block.frame, names, [name]).to_series().cast(pl.String) if name else None

    columns = {f"time{i}": text(name) for i, name in enumerate(channel.times)}
    columns |= {f"key{i}": text(name) for i, name in enumerate(channel.keys)}
    columns |= {key: text(getattr(channel, key)) for key in ("quality", "unit", "description")}
    frame = pl.DataFrame({"value": block.numbers[:, j]}).with_columns(
        word=pl.lit(None, pl.String), tag=pl.lit(channel.name),
        **{key: pl.lit(cells, pl.String) for key, cells in columns.items()},
    )  # fmt: skip
    if j in block.texts:
        worded = pl.Series(block.kinds_of(j) >= WORD)
        frame = frame.with_columns(word=pl.when(worded).then(pl.lit(text(channel.value))))
    if channel.keys:
        return frame
    return frame.filter(pl.col("time0").is_not_null() | pl.col("value").is_not_nan())


def tagged_readings(
    readings: pl.DataFrame, channel: Channel, config: ReadConfig
) -> tuple[pl.DataFrame, tuple[str, ...]] | None:
    """The readings with their tags, and the columns that give those; None if no columns do."""
    if not channel.keys:
        return readings, ()
    if not channel.times:
        return None
    times, n = [f"time{i}" for i in range(len(channel.times))], readings.height
    keys = {name: f"key{i}" for i, name in enumerate(channel.keys)}
    keys = {
        name: key
        for name, key in keys.items()
        if config.saved or 2 <= readings[key].n_unique() <= n / 2
    }
    for names in [*((name,) for name in keys), *(tuple(keys)[:i] for i in range(2, len(keys) + 1))]:
        tags = pl.concat_str([keys[name] for name in names], separator=" ")
        tagged = readings.with_columns(tag=tags).drop_nulls("tag")
        spellings = {tag: clean_name(tag) for tag in tagged["tag"].unique()}
        tagged = tagged.with_columns(pl.col("tag").replace(spellings))
        if config.saved:
            if set(config.saved.measurements) & set(tagged["tag"].unique()):
                return tagged, names
            continue
        # A state beside one sensor also repeats, but never at one time, and it stays for a while.
        mingled = tagged.n_unique(times) < _DISTINCT * n or tagged["tag"].rle().len() > n / 2
        distinct = tagged.n_unique(["tag", *times]) >= _DISTINCT * n
        named_so = means(words_of(names[0]), "tag")
        if (distinct or (named_so and len(names) == len(keys))) and (mingled or named_so):
            return tagged, names
    return None
