"""The short routes against the general reader, on bodies that are tidy or slightly off."""

import io
import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import eigenlens as el
from eigenlens.io.live import live_tables, table_from_records
from eigenlens.table.schema import Column, Schema
from eigenlens.table.table import joined
from tests.service.serving import SENSORS, simulated

pytest.importorskip("fastapi")
from eigenlens.service.bodies import CSV, JSON, JSON_LINES, parse_rows
from eigenlens.service.plain import plain_csv, plain_json

SCHEMA = Schema((Column("time", "time"), *map(Column, SENSORS)), sentinels=(-9999.0,))
RECORDS = [record | {"shift": "day"} for record in simulated(400, 0)]
CELLS = [None, 7, -9999, 1e300, 10**30, "1.5", "hot", "", True, [1], "},{", '}, {"a', float("nan")]


def outcome(read, *arguments):
    try:
        table = read(*arguments)
    except el.InputError:
        return "refused"
    return np.nan_to_num(table.values, nan=-1).tolist(), str(table.times)


def test_tidy_bodies_take_the_short_routes():
    frame, text = pl.DataFrame(RECORDS), json.dumps(RECORDS)
    tables = [
        plain_json(frame.write_ndjson().encode(), SCHEMA, lines=True),
        plain_csv(frame[:, ::-1].write_csv(line_terminator="\r\n").encode(), SCHEMA),
        *(
            plain_json(t.encode(), SCHEMA)
            for t in (text, frame.write_json(), json.dumps(RECORDS, indent=2))
        ),
    ]
    for table in tables:
        np.testing.assert_array_equal(table.values, frame[SENSORS].to_numpy())
        assert str(table.times[-1]).startswith(RECORDS[-1]["time"])


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize("column", ["level", "time", "shift", "new"])
def test_one_odd_cell_reads_as_the_general_reader_has_it(column, cell):
    for count in (3, 400):
        records = [*RECORDS[: count - 1], RECORDS[count - 1] | {column: cell}]
        expected = outcome(table_from_records, records, SCHEMA)
        body = json.dumps(records).encode()
        assert outcome(parse_rows, body, JSON, SCHEMA) == expected


@pytest.mark.parametrize("time", ["T08:00:00+08:00", " 08:00", "T08:00:00.25Z", "T24:00:00", ""])
def test_iso_times_read_as_the_general_reader_has_them(time):
    records = [RECORDS[0] | {"time": f"2026-03-01{time}"}]
    expected = outcome(table_from_records, records, SCHEMA)
    assert outcome(parse_rows, json.dumps(records).encode(), JSON, SCHEMA) == expected


@given(st.integers(0, 600), st.sampled_from(["", ",", "\n", '"', "x", " ", "}"]), st.integers(0, 9))
def test_a_damaged_line_reads_as_the_general_reader_has_it(place, new, lost):
    text = pl.DataFrame(RECORDS[:7]).write_csv()
    body = (text[:place] + new + text[place + lost :]).encode()
    general = live_tables(io.BytesIO(body), SCHEMA, strict=True)
    assert outcome(parse_rows, body, CSV, SCHEMA) == outcome(joined, general)


@pytest.mark.parametrize("count", [3, 400])
def test_a_misspelled_key_in_one_row_is_no_gap(count):
    lines = [json.dumps(record) for record in RECORDS[:count]]
    lines[2] = lines[2].replace("level", "levle")
    for kind, body in ((JSON, f"[{', '.join(lines)}]"), (JSON_LINES, "\n".join(lines))):
        with pytest.raises(el.InputError, match="row 3 lacks column 'level'"):
            parse_rows(body.encode(), kind, SCHEMA)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text[:-1],
        lambda text: text[:-1] + ",]",
        lambda text: text[:-1] + ", 5]",
        lambda text: text[:-1] + " junk]",
    ],
)
def test_long_bodies_that_are_no_list_of_objects_are_refused(spoil):
    with pytest.raises(el.InputError):
        parse_rows(spoil(json.dumps(RECORDS)).encode(), JSON, SCHEMA)
