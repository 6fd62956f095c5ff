"""What reading decides at the fit is stored with the model, and holds for new files."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import eigenlens as el
from eigenlens import InputError, read_table
from eigenlens.io.read import load_table
from eigenlens.table.schema import Schema

ROWS = ["49.7,50.4", "48.2,51.9", "51.3,49.1", "50.6,52.2", "47.9,48.8"]


@pytest.fixture
def saved(file, tmp_path):
    """The schema of a model that was fitted on these lines, saved and loaded."""

    def schema(*lines):
        el.save(el.analyze(file(*lines), n_components=1), tmp_path / "model.npz")
        return el.load(tmp_path / "model.npz").to_model().schema

    return schema


@pytest.mark.parametrize("rows", [["-9999,50.1"], ["-9999,50.1", "-9999,49.5"], ["32767,50"]])
def test_a_sentinel_that_the_fit_never_saw(file, saved, rows):
    table = load_table(file("a,b", *rows), schema=saved("a,b", *ROWS))
    assert table.missing_counts.tolist() == [len(rows), 0]
    assert "sentinel" in table.notes[0]


def test_a_model_without_ranges_knows_a_column_of_sentinels(file):
    table = load_table(file("a,b", "-9999,999"), schema=Schema.of(["a", "b"]))
    assert_array_equal(table.values, [[np.nan, 999]])


def test_a_sentinel_stays_a_reading_where_it_was_one(file, saved):
    rows = [f"{999 if i == 3 else i % 7},{1001 + i % 9}.5" for i in range(12)]
    table = load_table(file("rain,hPa", "999,999"), schema=saved("rain,hPa", *rows))
    assert_array_equal(table.values, [[np.nan, 999]])


@pytest.mark.parametrize(
    ("fitted", "new", "values"),
    [
        (["a,b", *ROWS], ["a;b", "49,709;50,406"], [49.709, 50.406]),
        (["a,b", *ROWS], ["a\tb", "49,709\t50,406"], [49.709, 50.406]),
        (
            ["a;b", "49,7;50,4", "48,2;51,9", "51,3;49,1"],
            ["a;b", "49.709;50.406"],
            [49.709, 50.406],
        ),
        (
            ["a,b", "49700,50400", "48200,51900", "51300,49100"],
            ["a;b", "49,709;50,406"],
            [49709, 50406],
        ),
    ],
)
def test_the_fit_settles_a_number_that_reads_both_ways(file, saved, fitted, new, values):
    assert_allclose(load_table(file(*new), schema=saved(*fitted)).values, [values])


def test_units_must_agree(file, saved):
    schema = saved("a,b", "°C,bar", *ROWS)
    assert load_table(file("a,b", "℃,Bar", *ROWS), schema=schema).n_rows == 5
    with pytest.raises(InputError, match="'a' is in °F, and in the model it is in °C"):
        load_table(file("a,b", "°F,bar", *ROWS), schema=schema)
    with pytest.raises(InputError, match=r"'a' is in °F, and in .*csv it is in °C"):
        read_table([file("a,b", "°C,bar", *ROWS), file("a,b", "°F,bar", *ROWS)])


@pytest.mark.parametrize(
    "scale",
    [
        ["Strongly Disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly Agree"],
        ["非常不同意", "不同意", "一般", "同意", "非常同意"],
        ["很不满意", "不太满意", "一般", "比较满意", "很满意"],
        ["Strongly disagree", "Disagree", "Agree", "Strongly agree"],
        ["Never", "Rarely", "Sometimes", "Often", "Always"],
        ["完全不符合", "不符合", "有点不符合", "不确定", "有点符合", "符合", "完全符合"],
    ],
)
def test_answers_are_coded_in_their_order(file, saved, scale):
    codes = np.random.default_rng(0).integers(len(scale), size=(40, 3))
    lines = ["Q1,Q2,Q3", *(",".join(scale[code] for code in row) for row in codes)]
    assert_array_equal(read_table(file(*lines)).values, codes + 1)
    assert_array_equal(load_table(file(*lines[:2]), schema=saved(*lines)).values, codes[:1] + 1)
