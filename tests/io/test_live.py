"""Rows from a pipe or a request."""

import io
import os

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from eigenlens import InputError
from eigenlens.io.live import live_tables, table_from_records
from eigenlens.table.schema import Column, Schema

SCHEMA = Schema((Column("t", "time", "time"), Column("a"), Column("b")), (-9999.0,))
STAMP = "2024-03-13T14:05:06"


class Drip(io.RawIOBase):
    """Hands over one piece a read, and counts them."""

    def __init__(self, pieces):
        self.pieces, self.given = [piece.encode() for piece in pieces], 0

    def read(self, size=-1):
        self.given += 1
        return self.pieces[self.given - 1] if self.given <= len(self.pieces) else b""


@pytest.mark.parametrize(
    "pieces",
    [
        ["b,t,a\n", f"2,{STAMP},1.5\n", f"Bad,{STAMP},-9999\n"],
        ["Plant\n", "Serial;12\n", "t;a;b\r", "\n;kg;°C\r\n", f"{STAMP};1,", "5;2\r", "\n;;\r\n"],
        [f"{STAMP} 1.5 2\n", f"{STAMP} NA NA\n"],
        [f'{{"t": "{STAMP}", "b": 2, "a": 1.5}}\n', '{"a": null}\n'],
    ],
)
def test_each_row_is_given_before_the_next_is_asked_for(pieces):
    pipe = Drip(pieces)
    tables = live_tables(pipe, SCHEMA)
    first = next(tables)
    assert pipe.given == len(pieces) - 1
    assert_array_equal(first.values, [[1.5, 2]])
    assert first.times[0] == np.datetime64(STAMP)
    assert_array_equal(next(tables).values, [[np.nan, np.nan]])
    assert next(tables, None) is None


def test_a_real_pipe_that_stays_open():
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as pipe, os.fdopen(writing, "wb", buffering=0) as source:
        source.write(b"a,b\n1,2\n")
        assert_array_equal(next(live_tables(pipe, SCHEMA)).values, [[1, 2]])


@pytest.mark.parametrize("text", [b"", b"t,a,b\n"])
def test_no_rows_give_no_tables(text):
    assert not list(live_tables(io.BytesIO(text), SCHEMA))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t,a\n1,2\n", "lacks: 'b'"),
        ("a,b\n1,2\n1,oops\n", "line 3: column 'b'.*'oops'"),
        ("a,b\n1,oops\n", "line 2: column 'b'.*'oops'"),
        ("a,b\n1,2\n3,4,5\n", "line 3 has 3 cells"),
        ("a,b\n1,2\n1", "line 3 has fewer cells"),
        ("t,a,b\nsoon,1,2\n", "line 2: column 't'"),
        ('{"a": 1, "b": 2}\n{"a": 1', "line 2 is not JSON"),
    ],
)
def test_strict_reading_names_the_fault(text, message):
    with pytest.raises(InputError, match=message):
        list(live_tables(io.BytesIO(text.encode()), SCHEMA, strict=True))


@pytest.mark.parametrize("b", [-9999, None, "", "Bad"])
def test_records(b):
    table = table_from_records(
        [{"b": 2, "a": 1.5, "t": STAMP}, {"a": 1, "b": b, "t": STAMP}], SCHEMA
    )
    assert_array_equal(table.values, [[1.5, 2], [1, np.nan]])
    assert table.times[1] == np.datetime64(STAMP)


@pytest.mark.parametrize("b", ["oops", True, [1], {"c": 1}, float("inf"), 10**400])
def test_a_bad_record_is_named(b):
    with pytest.raises(InputError, match=r"row 2.*'b'"):
        table_from_records([{"a": 1, "b": 2}, {"a": 1, "b": b}], SCHEMA)


CSV_LINE, JSON_LINE = STAMP + ",{0}.5,{0}", '{{"t": "' + STAMP + '", "a": {0}.5, "b": {0}}}'
DAMAGE = [
    (CSV_LINE, f"{STAMP},1.5{STAMP},2.5,3".encode()),
    (CSV_LINE, f"{STAMP},1".encode()),
    (CSV_LINE, f"{STAMP},inf,3".encode()),
    (CSV_LINE, f'{STAMP},"1.5,3'.encode()),
    (CSV_LINE, b"\0\0\0\xff" + f"{STAMP},1.5,3".encode()),
    (JSON_LINE, b'{"t": "2024-03'),
    (JSON_LINE, b'.5, "b": 3}'),
    (JSON_LINE, b'{"a": Infinity, "b": 3}'),
    (JSON_LINE, b"\0\0"),
]


@pytest.mark.parametrize(("spelling", "bad"), DAMAGE)
@pytest.mark.parametrize("at", [0, 7])
@pytest.mark.parametrize("dripping", [False, True])
def test_a_bad_line_is_skipped_and_named(spelling, bad, at, dripping):
    header = [b"t,a,b"] * (spelling == CSV_LINE)
    rows = [spelling.format(i).encode() for i in range(12)]
    lines = [line + b"\n" for line in (*header, *rows[:at], bad, *rows[at:9], bad, *rows[9:])]
    pipe, said = Drip([]), []
    pipe.pieces = lines if dripping else [b"".join(lines)]
    tables = list(live_tables(pipe, SCHEMA, warn=said.append))
    assert_array_equal(np.vstack([t.values for t in tables]), np.arange(12)[:, None] + [0.5, 0])
    numbers = [len(header) + at + 1, len(header) + 11]
    assert [text.split(":")[0] for text in said] == [f"Skipped line {n}" for n in numbers]


def test_quotes_that_are_meant_are_no_damage():
    text = 'note,a,b\n"two\nlines, ""x""",1,2\n12" pipe,3,4\n"",5,6\n'
    (table,) = live_tables(io.BytesIO(text.encode()), SCHEMA)
    assert_array_equal(table.values, [[1, 2], [3, 4], [5, 6]])
