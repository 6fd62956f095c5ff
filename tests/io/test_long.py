"""Exports of tag, time and value give the table that a wide export of the same readings gives."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import eigenlens as el
from eigenlens import InputError, read_table
from eigenlens.io.read import load_table

TAGS = ("FI101", "温度", "PI103")
VALUES = np.random.default_rng(0).normal([20, 80, 5], size=(30, 3)).round(2)
BY_TIME = [(i, j) for i in range(30) for j in range(3)]
BY_TAG = sorted(BY_TIME, key=lambda cell: cell[1])


def lines(template, cells=BY_TIME, quality=lambda i, j: 192):
    return [
        template.format(
            tag=TAGS[j], t=f"2031-03-14 08:{i:02}:00", v=VALUES[i, j], q=quality(i, j), i=i
        )
        for i, j in cells
    ]


@pytest.mark.parametrize("cells", [BY_TIME, BY_TAG, BY_TIME[::-1]])
@pytest.mark.parametrize(
    ("header", "template"),
    [
        (["Tag,Timestamp,Value,Quality"], "{tag},{t},{v},{q}"),
        (["时间,位号,数值,单位"], "{t},{tag},{v},kg"),
        (["Wann;Was;Wieviel"], "{t};{tag};{v}"),
        (["Date,Time,Name,Value"], "14/03/2031,08:{i:02},{tag},{v}"),
        ([], "{tag},{t},{v},{q}"),
    ],
)
def test_a_long_export_is_pivoted(file, header, template, cells):
    table = read_table(file(*header, *lines(template, cells)))
    assert_array_equal(np.column_stack([table.column(tag) for tag in TAGS]), VALUES)
    assert table.times[-1] == np.datetime64("2031-03-14T08:29")
    assert len(table.columns) == 3


@pytest.mark.parametrize(("time", "last"), [("23:{i:02}:30", "23:29:30"), ("{i}", "29")])
def test_times_without_a_date(file, time, last):
    table = read_table(file("time,tag,value", *lines(time + ",{tag},{v}")))
    assert_array_equal(table.values, VALUES)
    assert table.times is None
    assert table.row_names[-1].removesuffix(".0") == last


def test_a_file_a_tag_and_a_frame(file):
    paths = [
        file("tag,time,value", *lines("{tag},{t},{v}", BY_TAG[k : k + 30])) for k in (0, 30, 60)
    ]
    assert_array_equal(read_table(paths).values, VALUES)
    frame = pl.concat(pl.read_csv(path, try_parse_dates=True) for path in paths)
    assert_array_equal(read_table(frame).values, VALUES)


@pytest.mark.parametrize(("good", "bad"), [(192, 0), ("Good", "Bad"), (0, 1), (1, 0)])
def test_bad_quality_is_missing(file, good, bad):
    rows = lines("{tag},{t},{v},{q}", quality=lambda i, j: bad if (i, j) == (4, 1) else good)
    path = file("tag,time,value,quality", *rows)
    assert np.argwhere(np.isnan(read_table(path).values)).tolist() == [[4, 1]]
    assert read_table(path, good_quality=[good, bad]).missing_cells == 0


def test_the_step_is_that_of_most_tags_or_the_one_asked_for(file):
    path = file(
        "tag,time,value", *lines("{tag},{t},{v}", [c for c in BY_TIME if c[1] or c[0] % 3 == 0])
    )
    table = read_table(path)
    assert_array_equal(table.column("FI101"), VALUES[::3, 0].repeat(3))
    assert table.held.sum(axis=0).tolist() == [20, 0, 0]
    assert_array_equal(read_table(path, every="3min").values, VALUES[::3])


def test_each_channel_has_its_own_times(file):
    rows = [
        f"2031-03-14 08:{i:02}:00,{a},2031-03-14 08:{i:02}:07,{b},2031-03-14 08:{i:02}:09,{c}"
        for i, (a, b, c) in enumerate(VALUES)
    ]
    for header in (
        "Time,FI101,Time,温度,Time,PI103",
        "FI101,,温度,,PI103,",
        "FI101 Time,Value,温度 Time,Value,PI103 Time,Value",
    ):
        table = read_table(file(header, *rows))
        assert table.columns == TAGS
        assert_array_equal(table.values, VALUES)
    assert read_table(file("ordered,a,shipped,b,paid,c", *rows)).aside.width == 3


def test_a_tag_of_words_is_a_category(file):
    modes = [f"mode,2031-03-14 08:{i:02}:00,{'run' if i > 9 else 'idle'}" for i in range(30)]
    table = read_table(file("tag,time,value", *lines("{tag},{t},{v}"), *modes))
    assert table.aside["mode"].to_list() == ["idle"] * 10 + ["run"] * 20


def test_a_model_reads_a_long_export_and_a_wide_one_alike(file):
    long = file("tag,time,value", *lines("{tag},{t},{v}"))
    wide = file(",".join(TAGS), *(",".join(map(str, row)) for row in VALUES))
    for fitted, scored in ((long, wide), (wide, long), (long, long)):
        assert_array_equal(load_table(scored, schema=read_table(fitted).schema).values, VALUES)
    assert el.analyze(long).scores.shape[0] == 30


def test_samples_and_places_are_rows(file):
    melted = read_table(file("sample,variable,value", *lines("s{i},{tag},{v}", BY_TAG)))
    assert_array_equal(melted.values, VALUES)
    assert (melted.columns, melted.row_names[-1]) == (TAGS, "s29")
    rows = [f"{'AB'[i // 15]},{2000 + i % 15},{TAGS[j]},{VALUES[i, j]}" for i, j in BY_TIME]
    assert_array_equal(read_table(file("Country,Year,Indicator,Value", *rows)).values, VALUES)
    with pytest.raises(InputError, match="several for 'A', '2000', 'FI101'"):
        read_table(file("Country,Year,Indicator,Value", *rows, rows[0]))


def test_other_tables_stay_as_they_are(file):
    rows = [
        f"2031-03-14 08:{i:02},{'run' if i > 9 else 'idle'},{v[0]}" for i, v in enumerate(VALUES)
    ]
    path = file("time,state,flow", *rows)
    assert read_table(path).columns == ("flow",)
    with pytest.raises(InputError, match="every= and good_quality= apply"):
        read_table(path, every="5min")
    panel = file("sensor,time,flow,level", *lines("{tag},{t},{v},{v}"))
    assert read_table(panel).values.shape == (90, 2)
    shares = file("name,time,value,volume", *lines("{tag},{t},{v},{v}"))
    assert read_table(shares).values.shape == (90, 2)
    long = file("tag,time,value", *lines("{tag},{t},{v}"))
    assert read_table(long, columns="value").values.shape == (90, 1)


def test_another_word_for_good_beside_bad_and_times_with_a_decimal_comma(file):
    lines = [
        f"{tag};08:00:0{i},5;{i + j},5;{'Bad' if (i, tag) == (2, 'A') else 'OK'}"
        for i in range(4)
        for j, tag in enumerate("AB")
    ]
    table = read_table(file("tag;time;value;quality", *lines))
    assert_array_equal(table.values.T, [[0.5, 1.5, np.nan, 3.5], [1.5, 2.5, 3.5, 4.5]])
