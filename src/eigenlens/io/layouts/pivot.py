"""Turn readings into a table with a row a time and a column a tag, as the live service does."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import polars as pl

from eigenlens.core.memory import require_memory
from eigenlens.errors import InputError, listing
from eigenlens.io.align.aligner import TagReadings, align_all
from eigenlens.io.align.grid import TimeGrid, parse_step
from eigenlens.io.align.quality import good_codes, guess_good, is_good
from eigenlens.io.files import about
from eigenlens.io.findings import Findings
from eigenlens.io.formats.sheet import Sheet, check_width, sliced
from eigenlens.io.infer.cells import WORD
from eigenlens.io.infer.header import distinct_names, no_header_note
from eigenlens.io.infer.names import means, words_of
from eigenlens.io.layouts.long import Channel, find_channels, may_list_readings
from eigenlens.io.layouts.time_axis import TimeAxis
from eigenlens.io.passes import Opener, blocks
from eigenlens.io.plan import ReadConfig, named
from eigenlens.io.rows import Block, unreadable
from eigenlens.messages import setting, tr, trn
from eigenlens.table.schema import positions

_DISTINCT = 0.8  # the share of readings that a tag and a time must tell apart


def pivoted(first: Sheet, others: Sequence[Opener], config: ReadConfig) -> Sheet | None:
    """The one wide sheet for a long export in one or more files; None for any other table."""
    if not may_list_readings(first) or _is_wanted_as_it_stands(first, config):
        return None
    sample = next((block for block, *_ in blocks(first, frozenset(), config)), None)
    if not sample or not len(sample.lines) or not (channels := find_channels(first, sample)):
        return None
    if _share_their_times(channels, first, sample):
        return None
    findings = Findings(0)
    sheets = chain([first], (opener() for opener in others))
    frames = list(_readings(sheets, channels, config, findings, several=bool(others)))
    with about(first.name):
        readings = pl.concat(frames, how="diagonal_relaxed")
        if (found := _tagged(readings, channels[0], config)) is None:
            return None
        sheet = _Pivot(first, channels, config).sheet(*found)
    notes = (note for note in findings.layout_notes() if note != no_header_note())
    return replace(sheet, notes=(*notes, *sheet.notes))


def _is_wanted_as_it_stands(sheet: Sheet, config: ReadConfig) -> bool:
    """Whether the model, or the user, names columns that only the unpivoted table has."""
    names, unnamed = set(sheet.header.names), sheet.header.unnamed
    if 1 < sum(name in unnamed or means(words_of(name), "time") for name in names) < len(names):
        return False  # channels with times of their own keep their names
    if config.saved:
        return config.saved.positional or names.issuperset(config.saved.measurements)
    asked = (*config.options.columns, *config.labels)
    return any(name in names for text in asked for name in text.split(","))


def _share_their_times(channels: Sequence[Channel], sheet: Sheet, sample: Block) -> bool:
    """Whether the time columns only repeat one another, so that the rows are aligned already."""
    times = [named(sample.frame, sheet.header.names, channel.times).rows() for channel in channels]
    return len(channels) > 1 and all(each == times[0] for each in times)


def _readings(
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
    return frame.filter(pl.col("time0").is_not_null() | pl.col("value").is_not_nan())


def _tagged(
    readings: pl.DataFrame, channel: Channel, config: ReadConfig
) -> tuple[pl.DataFrame, tuple[str, ...]] | None:
    """The readings with their tags, and the columns that give those; None if no columns do."""
    if not channel.keys:
        return readings, ()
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


@dataclass(frozen=True, eq=False)
class _Pivot:
    source: Sheet
    channels: Sequence[Channel]
    config: ReadConfig

    def sheet(self, readings: pl.DataFrame, keys: tuple[str, ...]) -> Sheet:
        options, saved, time_names = self.config.options, self.config.saved, self.channels[0].times
        cells = readings.select(pl.col(f"time{i}").alias(name) for i, name in enumerate(time_names))
        axis = TimeAxis.of(
            cells, readings["tag"], self.source.decimal, saved.day_first if saved else None
        )
        timed = readings.with_columns(at=axis.moments).drop_nulls("at")
        tags = timed["tag"].unique(maintain_order=True).to_list()
        check_width(len(tags))
        good, sound = self._quality(timed["quality"])
        values, words = _numbers(timed)
        places = timed["tag"].replace_strict(tags, range(len(tags))).to_numpy().astype(np.int64)
        most = timed.group_by("tag").len()["len"].to_numpy().max()
        require_memory(
            17 * len(tags) * int(most), tr("aligning the readings"), tr("use fewer rows")
        )
        rows, grid, n_repeated = align_all(
            TagReadings(places, timed["at"].to_numpy(), np.where(sound, values, np.nan)),
            tags,
            saved.grid if saved else None,
            parse_step(options.every) if options.every else None,
        )
        columns = [_column(rows.values[:, j], words.get(tag)) for j, tag in enumerate(tags)]
        columns.insert(0, axis.spelled(rows.times))
        frame = pl.DataFrame({str(j): cells for j, cells in enumerate(columns)})
        time_name = "time" if time_names[1:] or not keys else time_names[0]
        names = distinct_names([*tags, time_name]).names
        described = timed.group_by("tag").agg(pl.col("unit", "description").drop_nulls().first())
        header = replace(
            distinct_names([names[-1], *tags]),
            units=self._units() | dict(described.select("tag", "unit").drop_nulls().rows()),
            descriptions=dict(described.select("tag", "description").drop_nulls().rows()),
        )
        notes = (
            self._note(keys, timed.height, len(tags), frame.height, grid),
            *_counted(
                int((~sound).sum()),
                int(rows.held.sum()),
                n_repeated,
                readings.height - timed.height,
            ),
            *self._quality_note(good),
            *axis.notes,
        )
        held = np.column_stack([np.zeros(frame.height, bool), rows.held])
        grid = replace(grid, good=good)
        return Sheet(
            self.source.name,
            header,
            lambda: sliced(frame),
            typed=True,
            notes=notes,
            grid=grid,
            held=held,
        )

    def _units(self) -> dict[str, str]:
        units = self.source.header.units
        return {c.name: units[c.value] for c in self.channels if c.name and c.value in units}

    def _quality(self, codes: pl.Series) -> tuple[tuple[str, ...], np.ndarray]:
        """The good codes, where they are not the usual ones, and which readings are good."""
        given, saved = self.config.options.good_quality, self.config.saved
        counts = dict(codes.value_counts().rows())
        good = good_codes(",".join(given)) if given else ()
        good = good or (saved.grid.good if saved and saved.grid else ()) or guess_good(counts)
        bad = [code for code in counts if not is_good(code, good)]
        return good, ~codes.is_in(bad).fill_null(False).to_numpy()

    def _quality_note(self, good: tuple[str, ...]) -> Iterator[str]:
        if good and not self.config.options.good_quality:
            yield tr(
                "Took the quality code {codes} for good, as the commonest; if it is not, give "
                "{option}.",
                codes=listing(good),
                option=setting("good_quality"),
            )

    def _note(
        self, keys: Sequence[str], n_readings: int, n_tags: int, n_rows: int, grid: TimeGrid
    ) -> str:
        counts = {"n_readings": n_readings, "n_tags": n_tags, "n_rows": n_rows}
        fields = counts | {"step": _step_text(grid.step), "every": setting("every")}
        if keys:
            return tr(
                "Pivoted {n_readings:,} readings into {n_rows:,} rows, with a column for each of "
                "the {n_tags:,} tags in {keys}. The step is {step}; {every} sets another.",
                keys=listing(map(repr, keys)),
                **fields,
            )
        return tr(
            "Pivoted {n_readings:,} readings of {n_tags:,} channels, each with times of its own, "
            "into {n_rows:,} rows. The step is {step}; {every} sets another.",
            **fields,
        )


def _numbers(readings: pl.DataFrame) -> tuple[np.ndarray, dict[str, list[str]]]:
    """The values, and for each tag that reports words, such as a mode, the words they stand for."""
    values = readings["value"].to_numpy(writable=True)
    counts = readings.group_by("tag").agg(
        pl.col("word").count() > pl.col("value").is_not_nan().sum()
    )
    words = {}
    for tag in counts.filter("word")["tag"]:
        own = readings["tag"] == tag
        cells = readings["word"].filter(own)
        words[tag] = cells.drop_nulls().unique().sort().to_list()
        values[own.to_numpy()] = cells.rank("dense").cast(pl.Float64).to_numpy() - 1
    return values, words


def _column(values: np.ndarray, words: list[str] | None) -> pl.Series:
    numbers = pl.Series(values, nan_to_null=True)
    return numbers if words is None else pl.Series(words).gather(numbers.cast(pl.Int64))


def _step_text(step: int) -> str:
    units = {"d": 86_400_000_000, "h": 3_600_000_000, "min": 60_000_000, "s": 1_000_000}
    unit = next((unit for unit, micros in units.items() if step % micros == 0), "s")
    return f"{step / units[unit]:g}{unit}"


def _counted(n_bad: int, n_held: int, n_repeated: int, n_untimed: int) -> Iterator[str]:
    if n_bad:
        yield trn(
            "{n:,} reading is of bad quality, and counts as missing.",
            "{n:,} readings are of bad quality, and count as missing.",
            n_bad,
        )
    if n_held:
        yield trn(
            "{n:,} cell holds its tag's last value.",
            "{n:,} cells hold their tag's last value.",
            n_held,
        )
    if n_repeated:
        yield trn(
            "{n:,} reading repeats a tag and time, and was left out.",
            "{n:,} readings repeat a tag and time, and were left out.",
            n_repeated,
        )
    if n_untimed:
        yield trn(
            "{n:,} reading has no readable time, and was left out.",
            "{n:,} readings have no readable time, and were left out.",
            n_untimed,
        )
