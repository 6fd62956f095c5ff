"""Turn readings into a table with a row a time and a column a tag, as the live service does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from eigenlens.core.memory import require_memory
from eigenlens.errors import listing
from eigenlens.io.align.aligner import AlignedRows, TagReadings, align_all
from eigenlens.io.align.grid import TimeGrid, parse_step
from eigenlens.io.align.quality import good_codes, guess_good, is_good
from eigenlens.io.files import about
from eigenlens.io.findings import Findings
from eigenlens.io.formats.sheet import Header, Sheet, check_width, sliced
from eigenlens.io.infer.header import distinct_names, no_header_note
from eigenlens.io.infer.names import means, words_of
from eigenlens.io.layouts.long import Channel, find_channels, may_list_readings
from eigenlens.io.layouts.readings import read_readings, tagged_readings
from eigenlens.io.layouts.tidy import tidy_sheet
from eigenlens.io.layouts.time_axis import TimeAxis
from eigenlens.io.passes import Opener, blocks
from eigenlens.io.plan import ReadConfig, named
from eigenlens.io.rows import Block
from eigenlens.messages import setting, tr, trn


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
    frames = list(read_readings(sheets, channels, config, findings, several=bool(others)))
    with about(first.name):
        readings = pl.concat(frames, how="diagonal_relaxed")
        if (sheet := tidy_sheet(first.name, readings, channels[0])) is None:
            if (found := tagged_readings(readings, channels[0], config)) is None:
                return None
            sheet = _Pivot(first, channels, config).sheet(*found)
    notes = [note for note in findings.layout_notes() if note != no_header_note()]
    if unused := channels[0].unused:
        notes.append(
            tr(
                "Only the values in {value!r} were pivoted, and not {others}.",
                value=channels[0].value,
                others=listing(map(repr, unused)),
            )
        )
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
    if len(channels) == 1:
        return False
    times = [named(sample.frame, sheet.header.names, channel.times).rows() for channel in channels]
    return all(each == times[0] for each in times)


@dataclass(frozen=True, eq=False)
class _Pivot:
    source: Sheet
    channels: Sequence[Channel]
    config: ReadConfig

    def sheet(self, readings: pl.DataFrame, keys: tuple[str, ...]) -> Sheet:
        axis = self._axis(readings)
        timed = readings.with_columns(at=axis.moments).drop_nulls("at")
        tags = timed["tag"].unique(maintain_order=True).to_list()
        good, sound = self._quality(timed["quality"])
        values, words = _numbers(timed)
        rows, grid, n_repeated = self._aligned(timed, np.where(sound, values, np.nan), tags)
        columns = (_column(rows.values[:, j], words.get(tag)) for j, tag in enumerate(tags))
        frame = pl.DataFrame(
            {str(j): c for j, c in enumerate([axis.spelled(rows.times), *columns])}
        )
        counts = _Counts(
            bad=int((~sound).sum()),
            worded=timed.filter(~pl.col("tag").is_in(list(words)))["word"].count(),
            held=int(rows.held.sum()),
            repeated=n_repeated,
            untimed=readings.height - timed.height,
        )
        summary = self._note(keys, timed.height, len(tags), frame.height, grid)
        return Sheet(
            self.source.name,
            self._header(timed, tags),
            lambda: sliced(frame),
            typed=True,
            notes=(summary, *counts.notes(), *self._quality_note(good), *axis.notes),
            grid=replace(grid, good=good),
            held=np.column_stack([np.zeros(frame.height, bool), rows.held]),
        )

    def _axis(self, readings: pl.DataFrame) -> TimeAxis:
        names, saved = self.channels[0].times, self.config.saved
        cells = readings.select(pl.col(f"time{i}").alias(name) for i, name in enumerate(names))
        return TimeAxis.of(cells, readings["tag"], self.source.decimal, saved)

    def _aligned(
        self, readings: pl.DataFrame, values: np.ndarray, tags: list[str]
    ) -> tuple[AlignedRows, TimeGrid, int]:
        every, saved = self.config.options.every, self.config.saved
        check_width(len(tags))
        places = readings["tag"].replace_strict(tags, range(len(tags))).to_numpy().astype(np.int64)
        n_cells = len(tags) * int(np.bincount(places).max())
        require_memory(17 * n_cells, tr("aligning the readings"), tr("use fewer rows"))
        return align_all(
            TagReadings(places, readings["at"].to_numpy(), values),
            tags,
            saved.grid if saved else None,
            parse_step(every) if every else None,
        )

    def _header(self, readings: pl.DataFrame, tags: list[str]) -> Header:
        first, units = self.channels[0], self.source.header.units
        time = first.times[0] if first.keys and len(first.times) == 1 else "time"
        said = readings.group_by("tag").agg(pl.col("unit", "description").drop_nulls().first())
        return Header(
            (distinct_names([*tags, time]).names[-1], *tags),
            units={c.name: units[c.value] for c in self.channels if c.name and c.value in units}
            | dict(said.select("tag", "unit").drop_nulls().rows()),
            descriptions=dict(said.select("tag", "description").drop_nulls().rows()),
        )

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


class _Counts(NamedTuple):
    bad: int
    worded: int
    held: int
    repeated: int
    untimed: int

    def notes(self) -> Iterator[str]:
        if self.bad:
            yield trn(
                "{n:,} reading is of bad quality, and counts as missing.",
                "{n:,} readings are of bad quality, and count as missing.",
                self.bad,
            )
        if self.worded:
            yield trn(
                "{n:,} reading is text among numbers, and counts as missing.",
                "{n:,} readings are text among numbers, and count as missing.",
                self.worded,
            )
        if self.held:
            yield trn(
                "{n:,} cell holds its tag's last value.",
                "{n:,} cells hold their tag's last value.",
                self.held,
            )
        if self.repeated:
            yield trn(
                "{n:,} reading repeats a tag and time, and was left out.",
                "{n:,} readings repeat a tag and time, and were left out.",
                self.repeated,
            )
        if self.untimed:
            yield trn(
                "{n:,} reading has no readable time, and was left out.",
                "{n:,} readings have no readable time, and were left out.",
                self.untimed,
            )
