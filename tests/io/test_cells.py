"""Numbers, gaps and times as people spell them."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from eigenlens import InputError, read_table
from eigenlens.io.infer.cells import read_numbers


@pytest.mark.parametrize(
    ("cell", "decimal", "value"),
    [
        (" 1.5 ", ".", 1.5),
        ("1,234.5", ".", 1234.5),
        ("1,234", ".", 1234),
        ("1,234", ",", 1.234),
        ("1.234", ",", 1234),
        ("1.234.567,5", ",", 1234567.5),
        ("1\u202f234,5", ",", 1234.5),
        ("1'234.5", ".", 1234.5),
        ("12,34,567", ".", 1234567),
        ("1,5E-3", ",", 0.0015),
        ("1.5D+02", ".", 150),
        ("−2.5", ".", -2.5),
        ("($1,200.50)", ".", -1200.5),
        ("2.5-", ".", -2.5),
        ("12.5%", ".", 0.125),
        ("１２．５", ".", 12.5),
        ('="42"', ".", 42),
        *[(cell, ".", np.nan) for cell in ("1-2", "1.2.3", "12:30", "<LOD", "3 4", "#N/A", "1/2")],
    ],
)
def test_spellings(cell, decimal, value):
    assert_array_equal(read_numbers(pl.Series([cell]), decimal)[0], [value])


def written(tmp_path, *lines):
    (tmp_path / "t.csv").write_text("\n".join(lines), encoding="utf-8")
    return tmp_path / "t.csv"


def test_one_plain_fraction_settles_the_decimal_mark(tmp_path):
    table = read_table(written(tmp_path, "a;b", "1.234;0,5", "2.345;1,250", "999;7"))
    assert_array_equal(table.values, [[1234, 0.5], [2345, 1.25], [999, 7]])


def test_whole_numbers_among_groups_of_three_mean_thousands(tmp_path):
    values = [12669, 214, 9656, 7561, 669, 2674, 1338, 7057, 9810, 95, 9568, 1762, 3293]
    lines = [f"{value:,};{i * i}".replace(",", ".") for i, value in enumerate(values)]
    table = read_table(written(tmp_path, "a;b", *lines))
    assert_array_equal(table.values[:, 0], values)
    assert "decimal=" in table.notes[0]


def test_numbers_that_read_both_ways_need_the_option(tmp_path):
    path = written(tmp_path, "a\tb", "1,234\t5", "2,345\t3")
    with pytest.raises(InputError, match=r"'1,234'.*decimal="):
        read_table(path)
    assert read_table(path, decimal=",").values[0, 0] == 1.234
    assert read_table(path, decimal=".").values[0, 0] == 1234


def test_a_single_column_with_decimal_commas_is_not_split(tmp_path):
    assert_array_equal(read_table(written(tmp_path, "a", "1,5", "2,25")).values, [[1.5], [2.25]])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2024-03-13T14:05:06Z"], "2024-03-13T14:05:06"),
        (["2024-03-13 14:05:06.25+05:30"], "2024-03-13T08:35:06.25"),
        (["2024/3/13 14:5:6"], "2024-03-13T14:05:06"),
        (["13.03.2024 14:05"], "2024-03-13T14:05"),
        (["3/13/24 2:05:06 PM"], "2024-03-13T14:05:06"),
        (["3/13/2024 12:05 AM"], "2024-03-13T00:05"),
        (["13-Mar-24 14:05:06"], "2024-03-13T14:05:06"),
        (["Wed, 13 Mar 2024 14:05:06 GMT"], "2024-03-13T14:05:06"),
        (["March 13, 2024"], "2024-03-13"),
        (["2024年3月13日 14:05"], "2024-03-13T14:05"),
        (["2024/3/13 下午 2:05:06"], "2024-03-13T14:05:06"),
        (["20240313T140506"], "2024-03-13T14:05:06"),
        (["20240313"], "2024-03-13"),
        (["2024-03"], "2024-03-01"),
        (["1710338706"], "2024-03-13T14:05:06"),
        (["1710338706250"], "2024-03-13T14:05:06.25"),
        (["45364.5"], "2024-03-13T12:00"),
        (["13/03/2024", "14.05.06"], "2024-03-13T14:05:06"),
        (["14:05:06", "2024-03-13"], "2024-03-13T14:05:06"),
        (["2024-03-13 00:00:00", "14:05"], "2024-03-13T14:05"),
    ],
)
def test_times(tmp_path, cells, expected):
    header = ";".join(["Date", "Time"][: len(cells)])
    rows = [";".join([*cells, *pair]) for pair in (("1.5", "7"), ("2.5", "3"))]
    table = read_table(written(tmp_path, f"{header};a;b", *rows))
    assert table.columns == ("a", "b")
    assert table.times[0] == np.datetime64(expected)
    assert table.row_names[0] == " ".join(cells)


def test_year_month_and_day_in_columns_of_their_own():
    frame = pl.DataFrame({"Day": [30, 1], "Month": [4, 5], "Year": [2024] * 2, "a": [0.5, 1.5]})
    assert_array_equal(read_table(frame).times, np.array(["2024-04-30", "2024-05-01"], "M8[D]"))


def test_dates_that_read_both_ways_take_the_smoother_order_and_say_so(tmp_path):
    table = read_table(written(tmp_path, "t,a", "01/02/2024,1.5", "02/02/2024,3", "03/02/2024,2"))
    assert table.times[0] == np.datetime64("2024-02-01")
    assert "day first" in table.notes[0]
