"""The aligner against a plain reading of its rules, and the grid that it learns."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from eigenlens.io.align.aligner import Aligner, TagReadings, align_all
from eigenlens.io.align.grid import SECOND, TimeGrid, grid_of_rows, learn_grid
from eigenlens.persist.codec import decode, encode

TAGS = ["a", "b", "c"]
MINUTE = 60 * SECOND


def readings(*triples):
    tags, times, values = zip(*triples, strict=True)
    return TagReadings(np.array(tags), np.array(times), np.array(values, float))


def steps(rows, tags=(0, 1, 2)):
    return readings(*((tag, 10 * row, row) for row in rows for tag in tags))


def untidy(rng, n=300):
    """Tags at their own pace, with bad values, repeats and silences."""
    times = np.cumsum(rng.choice([0, 1, 4, 9, 35, 70], n, p=[0.2, 0.3, 0.3, 0.14, 0.04, 0.02]))
    values = np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n))
    return TagReadings(rng.choice(3, n, p=[0.6, 0.3, 0.1]), times, values)


def by_the_rules(sent, grid):
    cells = {}
    for tag, time, value in zip(sent.tags, sent.times, sent.values, strict=True):
        cells.setdefault((time // 10, tag), {}).setdefault(time, value)
    reported = sorted({row for row, _ in cells})
    rows = set(reported)
    for before, after in zip(reported, reported[1:], strict=False):  # noqa: RUF007
        rows.update(range(before, after) if after - before - 1 <= grid.bridge else ())

    def cell(row, tag):
        for age in range(grid.hold + 1):
            if found := cells.get((row - age, tag)):
                return found[max(found) if age else min(found)]
        return np.nan

    return sorted(rows), [[cell(row, tag) for tag in range(3)] for row in sorted(rows)]


def live(sent, grid, cuts=()):
    """Push in batches, storing the state and loading it again after each."""
    state, parts = None, []
    for batch in np.split(np.arange(len(sent)), cuts):
        aligner, arrays = Aligner(grid, TAGS, state), {}
        parts.append(aligner.push(sent[batch]))
        state = decode(encode(aligner.state, arrays), arrays)
    parts.append(aligner.flush())
    return *map(np.concatenate, zip(*parts, strict=True)), (state.taken, state.late, state.repeated)


@pytest.mark.parametrize("seed", range(8))
def test_a_file_and_a_feed_follow_the_rules(seed):
    rng = np.random.default_rng(seed)
    sent, grid = untidy(rng), TimeGrid(10, hold=4, bridge=seed % 4)
    sent += steps([sent.times[-1] // 10 + 1])
    rows, expected = by_the_rules(sent, grid)
    aligned = align_all(sent, TAGS, grid)[0]
    assert_array_equal(aligned.times.astype(int), 10 * np.array(rows))
    assert_array_equal(aligned.values, expected)
    fed = live(sent, grid, np.sort(rng.integers(0, 300, 40)))
    for ours, theirs in zip(fed, aligned, strict=False):
        assert_array_equal(ours, theirs)


@pytest.mark.parametrize("seed", range(8))
def test_batching_changes_nothing_however_late_the_readings(seed):
    rng = np.random.default_rng(seed)
    sent, grid = untidy(rng), TimeGrid(10, bridge=seed % 4)
    sent = sent[np.argsort(sent.times + rng.exponential(12, len(sent)))]
    whole = live(sent, grid)
    assert whole[3][1] > 0
    assert sum(whole[3]) == len(sent)
    for ours, theirs in zip(live(sent, grid, range(1, 300)), whole, strict=True):
        assert_array_equal(ours, theirs)


def test_a_complete_row_does_not_wait():
    aligner = Aligner(TimeGrid(10), TAGS)
    assert len(aligner.push(steps(range(5))).times) == 5
    assert not len(aligner.push(steps([5, 6, 7], [0, 1])).times)
    rows = aligner.push(steps([8], [0]))
    assert (rows.values.tolist(), rows.held.tolist()) == ([[5, 5, 4]], [[False, False, True]])
    aligner.push(steps([5], [2]) + steps([7], [0]))
    assert (aligner.state.late, aligner.state.repeated) == (1, 1)


@pytest.mark.parametrize("tags", [[0], [0, 1, 2]])
def test_a_wrong_date_does_not_make_the_rest_late(tags):
    times, values, _, (_, late, _) = live(
        steps(range(5)) + steps([10**9], tags) + steps(range(5, 20)), TimeGrid(10)
    )
    assert late <= 1
    assert_array_equal(values[times.astype(int) < 1000, 2], range(20))


def test_a_feed_that_starts_on_a_wrong_date_recovers():
    values = live(steps([10**9]) + steps(range(20)), TimeGrid(10))[1]
    assert_array_equal(values[:, 2], range(20))


def test_memory_is_constant():
    aligner = Aligner(TimeGrid(10**6), TAGS)
    for start in range(0, 3000, 100):
        aligner.push(steps(range(start, start + 100)))
    assert len(aligner.state.kept) == 6


def test_jittering_times_keep_their_rows():
    rng = np.random.default_rng(0)
    times = MINUTE * np.arange(1, 201)[:, None] + rng.integers(-2 * SECOND, 2 * SECOND, (200, 3))
    values = rng.normal(size=(200, 3))
    sent = TagReadings(np.tile(np.arange(3), 200), times.ravel(), values.ravel())
    aligned, grid, _ = align_all(sent, TAGS)
    assert grid.step == MINUTE
    assert_array_equal(aligned.values, values)


def test_months_are_rows():
    months = np.arange("2020-01", "2024-01", dtype="M8[M]").astype("M8[us]")
    sent = TagReadings(np.zeros(48, int), months.view(np.int64), np.arange(48.0))
    assert_array_equal(align_all(sent, ["a"])[0].times, months)


def test_an_outage_does_not_lengthen_the_hold_and_a_rest_does():
    minutes = MINUTE * np.arange(200)
    polled, on_change = np.delete(minutes, range(50, 90)), minutes[[0, 3, 4, 44, 50, 70]]
    assert learn_grid({"a": polled, "b": minutes, "c": on_change}).holds == {
        "a": 5,
        "b": 5,
        "c": 120,
    }
    values = np.column_stack([np.arange(200), np.arange(200) // 50])
    grid = grid_of_rows((minutes + SECOND).astype("M8[us]"), values, ["a", "b"])
    assert grid == TimeGrid(MINUTE, SECOND, holds={"a": 5, "b": 150})
