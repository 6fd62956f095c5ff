"""Rows long after the sample may contradict it."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from eigenlens import InputError, read_table
from eigenlens.io.read import open_table

N, LATE = 3000, 2500
READINGS = np.random.default_rng(0).normal(50, 5, (N, 2)).round(4)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr("eigenlens.io.formats.text.SAMPLE_BYTES", 4096)
    monkeypatch.setattr("eigenlens.io.formats.text._CHUNK_BYTES", 9973)
    monkeypatch.setattr("eigenlens.io.files.SMALL_BYTES", 9973)


@pytest.fixture
def file_with(tmp_path):
    """Column c holds `early` and, from line LATE + 2 on, `late`, each in turn."""

    def write(early, late, separator=",", end="\n", encoding="utf-8"):
        cells = [early[i % len(early)] if i < LATE else late[i % len(late)] for i in range(N)]
        rows = [("a", "b", "c"), *zip(*READINGS.T.astype(str), cells, strict=True)]
        text = "".join(separator.join(row) + end for row in rows)
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return tmp_path / "t.csv"

    return write


@pytest.mark.parametrize(
    ("early", "late", "role"),
    [
        (["7.5"], ["7.5", "8"], "measurement"),
        ([""], ["7.5", "8"], "measurement"),
        (["Pump off"], ["7.5", "8"], "measurement"),
        (["0", "1"], ["0.5", "8"], "measurement"),
        (["0"], ["0", "1"], "label"),
        ([""], ["red", "blue"], "label"),
        (["7.5"], ["7.5"], "constant"),
        ([""], ["NA"], "empty"),
    ],
)
def test_roles_come_from_all_rows(file_with, early, late, role):
    path = file_with(early, late)
    stream, whole = open_table(path), read_table(path)
    batches = list(stream.batches())
    assert len(batches) > 3
    assert stream.schema.columns[2].role == whole.schema.columns[2].role == role
    assert_array_equal(np.vstack([batch.values for batch in batches]), whole.values)
    assert_array_equal(whole.values[:, :2], READINGS)


def test_a_late_fill_value_and_a_late_word_are_gaps(file_with):
    table = read_table(file_with(["1.5", "2"], ["oops", "-9999"]))
    assert table.missing_cells == N - LATE
    assert f"line {LATE + 2}: 'oops' in 'c'" in table.notes[0]


def test_late_thousands_in_a_file_with_decimal_commas(file_with):
    path = file_with(["1.5", "2"], ["1'000"], ";")
    path.write_text(path.read_text().replace(".", ",").replace("'", "."))
    assert read_table(path).values[-1, 2] == 1000


@pytest.mark.parametrize(
    ("late", "message"),
    [
        (["1,5", "1,250"], "decimal="),
        (["1;2"], "4 cells"),
        (["inf"], "infinite"),
        (["é"], "encoding="),
    ],
)
def test_a_late_fault_is_reported_with_its_line(file_with, late, message):
    with pytest.raises(InputError, match=f"t.csv.* line {LATE + 2}.*{message}"):
        read_table(file_with(["1.5", "2"], late, ";", encoding="cp1252"))


@pytest.mark.parametrize(("end", "encoding"), [("\r\n", "utf-16"), ("\r", "utf-8")])
def test_chunks_may_end_anywhere(file_with, end, encoding):
    table = read_table(file_with(['"温\n度"', "x"], ['"a\n""b""\nc"'], end=end, encoding=encoding))
    assert_array_equal(table.values, READINGS)
    assert set(table.aside["c"]) == {"温\n度", "x", 'a\n"b"\nc'}


def test_a_late_date_settles_the_order_of_day_and_month(file_with):
    table = read_table(file_with(["01/02/2024 10:00"], ["13/02/2024 10:00"]))
    assert table.times[0] == np.datetime64("2024-02-01T10:00")
    assert not table.notes


def test_a_clean_file_is_read_once(file_with):
    shares = []
    stream = open_table(file_with(["7.5"], ["7.5"]))
    rows = stream.run(lambda _, batches: sum(batch.n_rows for batch in batches()), shares.append)
    assert (rows, stream.n_rows, stream.columns) == (N, N, ("a", "b"))
    assert shares == sorted(set(shares))
    assert shares[-1] == 1


def test_a_file_that_changes_between_passes_is_refused(file_with):
    stream = open_table(path := file_with(["1.5", "2"], ["3"]))
    assert stream.n_rows == N
    pl.read_csv(path).head(100).write_csv(path)
    with pytest.raises(InputError, match="changed while it was read"):
        list(stream.batches())
