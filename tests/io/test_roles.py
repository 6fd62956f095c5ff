"""Roles and fill values."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from eigenlens import InputError, read_table
from eigenlens.io.read import load_table
from eigenlens.table.schema import Schema

N = 60
RNG = np.random.default_rng(0)
READINGS = {"a": RNG.normal(20, 2, N), "b": RNG.normal(500, 100, N)}
COUNT, BITS = np.arange(N), RNG.integers(0, 2, N)


def role(name, cells, **options):
    schema = read_table(pl.DataFrame({name: cells, **READINGS}), **options).schema
    return schema.columns[0].role


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("n", COUNT + 1, "identifier"),
        ("n", np.delete(np.arange(N + 2), [5, 30]), "identifier"),
        ("n", COUNT[::-1], "identifier"),
        ("n", COUNT % 30, "identifier"),
        ("n", np.repeat([1, 2, 3], 20), "identifier"),
        ("customerID", RNG.integers(1e5, 1e6, N), "identifier"),
        ("No", COUNT * 3, "identifier"),
        ("NO", RNG.integers(5, 300, N), "measurement"),
        ("pipe ID", RNG.normal(5, 1, N), "measurement"),
        ("n", [f"S{i}" for i in range(N)], "identifier"),
        ("n", [f"{i:03}" for i in RNG.integers(1, 200, N)], "label"),
        ("n", [f"{i}" if i % 3 else f"{i}b" for i in range(N)], "identifier"),
        ("n", COUNT * 0.02, "time"),
        ("n", COUNT + 1960, "time"),
        ("Time (s)", RNG.random(N).cumsum(), "time"),
        ("reaction time", RNG.random(N), "measurement"),
        ("T", RNG.random(N).cumsum(), "measurement"),
        ("energy", RNG.integers(1, 90, N).cumsum(), "measurement"),
        ("n", BITS, "label"),
        ("n", BITS * 1.0, "label"),
        ("n", BITS > 0, "label"),
        ("anomaly", np.zeros(N), "label"),
        ("valve", np.zeros(N), "constant"),
        ("n", np.full(N, 14.62), "constant"),
        ("n", np.full(N, np.nan), "empty"),
        ("n", ["I/O Timeout"] * N, "empty"),
        ("class", RNG.integers(1, 4, N), "label"),
        ("rating", RNG.integers(1, 6, N), "measurement"),
        ("n", ["Pump off"] * 40 + [str(x) for x in RNG.random(20)], "measurement"),
        ("n", ["Bad", "Good"] * 30, "label"),
    ],
)
def test_role(name, cells, expected):
    assert role(name, cells) == expected


def test_the_user_has_the_last_word():
    assert role("n", BITS, columns="n,a") == "measurement"
    assert role("n, m", COUNT, columns="n, m") == "measurement"
    assert role("n", RNG.random(N), exclude="n") == "label"
    assert role("n", RNG.random(N), id="1") == "identifier"
    assert role("n", RNG.random(N), time="N") == "time"
    with pytest.raises(InputError, match=r"exclude= names 'z'.*'n', 'a', 'b'"):
        role("n", BITS, exclude="a,z")


def test_a_table_of_flags_is_measured():
    answers = pl.DataFrame(RNG.integers(0, 2, (N, 4)), list("pqrs")).with_columns(label=BITS)
    assert read_table(answers).columns == tuple("pqrs")


def gaps_with(value, column, **options):
    cells = {name: values.copy() for name, values in READINGS.items()}
    cells[column][[3, 9]] = value
    return read_table(pl.DataFrame(cells), **options)


@pytest.mark.parametrize("value", [-200, -999, -9999, -999.25, 9999, -32768, 1e30])
def test_a_conventional_value_that_stands_apart_is_a_gap(value):
    table = gaps_with(value, "a")
    assert (table.missing_cells, table.schema.sentinels) == (2, (value,))
    assert f"{value:.10g}" in table.notes[0]
    assert gaps_with(value, "a", na="none").missing_cells == 0


@pytest.mark.parametrize(("value", "column"), [(0, "a"), (-150, "a"), (999, "b"), (-200, "b")])
def test_other_values_are_readings(value, column):
    assert gaps_with(value, column).missing_cells == 0
    assert gaps_with(value, column, na=value).missing_cells == 2


def test_a_sentinel_is_a_reading_among_readings_like_it():
    cells = {"a": [-200, *READINGS["a"][1:]], "b": [1, -200, *(READINGS["b"][2:] - 600)]}
    assert read_table(pl.DataFrame(cells, strict=False)).missing_counts.tolist() == [1, 0]


def test_bare_numbers_are_all_measurements():
    rows = np.column_stack([COUNT, BITS, np.zeros(N), READINGS["a"]])
    rows[0, 3] = -9999
    for source in (rows, pd.DataFrame(rows), sparse.csr_array(rows), rows.tolist()):
        assert_array_equal(np.asarray(read_table(source)), rows)
    assert read_table(rows, exclude="1-2").aside.columns == ["x1", "x2"]


def test_a_pandas_index_travels():
    times = pd.date_range("2024-01-01", periods=N, freq="h", tz="Asia/Shanghai")
    assert read_table(pd.DataFrame(READINGS, times)).times[8] == np.datetime64("2024-01-01")
    named = pd.DataFrame(READINGS, [f"S{i}" for i in range(N)]).astype({"b": "Float64"})
    assert read_table(named).row_names[:2] == ["S0", "S1"]


def test_saved_roles_are_reused_on_a_single_row():
    schema = gaps_with(-9999, "a").schema
    table = load_table(pl.DataFrame({"b": [1.0], "new": [2.5], "a": [-9999]}), schema=schema)
    assert_array_equal(table.values, [[np.nan, 1.0]])
    assert table.aside.columns == ["new"]
    with pytest.raises(InputError, match="lacks: 'b'"):
        load_table(pl.DataFrame({"a": [1.0]}), schema=schema)


def test_without_names_positions_decide():
    rows = np.array([[1.0, 2.0]])
    assert load_table(rows, schema=Schema.of(["b", "a"])).columns == ("b", "a")
    assert_array_equal(load_table(pl.DataFrame(rows, ["p", "q"]), schema=Schema.of(2)).values, rows)
    with pytest.raises(InputError, match=r"2 columns.*fitted on 3"):
        load_table(rows, schema=Schema.of(3))


def test_a_table_gives_up_a_column_and_some_rows():
    table = read_table(pl.DataFrame({"n": [f"S{i}" for i in range(N)], **READINGS}))
    rest, target = table.pop("a")
    assert_array_equal(target, READINGS["a"])
    assert (rest.columns, rest.schema.names("label")) == (("b",), ("a",))
    assert rest.take(COUNT > 57).row_names == ["S58", "S59"]
    assert load_table(table, labels=["b"]).columns == ("a",)
