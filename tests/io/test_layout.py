"""Separators, headers and the rows that are no data."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from eigenlens import InputError, read_table
from eigenlens.table.schema import Column

ROWS = [[1.5, 20.25, 7.0], [2.5, 10.75, 3.0], [0.5, 30.5, 9.0], [4.5, 15.5, 4.0]]
BODY = "1.5,20.25,7\n2.5,10.75,3\n0.5,30.5,9\n4.5,15.5,4\n"
NAMED = "p,1.5,20.25,7\nq,2.5,10.75,3\nr,0.5,30.5,9\ns,4.5,15.5,4\n"
SPACED = BODY.replace(",", "   ")
ABC, UNNAMED = ("a", "b", "c"), ("x1", "x2", "x3")


@pytest.fixture
def read(tmp_path):
    def from_text(text, **options):
        (tmp_path / "t.csv").write_bytes(text.encode())
        return read_table(tmp_path / "t.csv", **options)

    return from_text


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (BODY, UNNAMED),
        ("Plant 7\n\n" + BODY, UNNAMED),
        (BODY.replace("\n", ",\n"), UNNAMED),
        ("Plant 7,,\n,,\na,b,c\n" + BODY, ABC),
        ("Export of lines 1, 2, 3 and 4, by shift\na,b,c\n" + BODY, ABC),
        ("Serial,1234\nRate,100\nOperator,Li\n\na,b,c\n" + BODY, ABC),
        ("Serial,1234,\nRate,100,Hz\na,b,c\n" + BODY, ABC),
        ("site,lat,lon\nX,45.1,5.4\na,b,c\n" + BODY, ABC),
        ("a,b,c\nkg,°C,m/s\n" + BODY, ABC),
        ("a,b,c\nmV,mV,mV\n\n" + BODY, ABC),
        ("a,b,c\n-,%,1\n" + BODY, ABC),
        ("Inlet,,Outlet\na,b,c\n" + BODY, ABC),
        ("Inlet,,Outlet\nT,p,T\n" + BODY, ("Inlet T", "Inlet p", "Outlet")),
        ("a,b,c\n-,-,-\n" + BODY, ABC),
        (" a , a ,a\n" + BODY, ("a", "a_2", "a_3")),
        ("a,b,c,,\n" + BODY.replace("\n", ",,\n") + ",,,,\n\n", ABC),
        ("a,b,c\n" + BODY.replace("\n", ",\n"), ABC),
        ("a,b,c,\n" + BODY, ABC),
        ("a,b,c\n" + NAMED, ABC),
        ("sep=;\na;b;c\n" + BODY.replace(",", ";"), ABC),
        ("# made by a logger\n# a,b,c\n" + BODY, ABC),
        ("# a b c\n" + SPACED, ABC),
        ("Plant data export\na b c\n" + SPACED, ABC),
        ('"a a" b c\n' + SPACED + "End of data at 10:00\n", ("a a", "b", "c")),
        ("a\tb\tc\n" + BODY.replace(",", "\t").replace("\t", "\t\t", 1), ABC),
        (
            "| a | b | c |\n|---|---|---|\n|" + BODY.replace(",", " | ").replace("\n", "|\n|")[:-1],
            ABC,
        ),
        ('"a\nb",b,c\n' + BODY, ("a b", "b", "c")),
        ("0,1,2\n" + BODY, ("0", "1", "2")),
        ("400,402,404\n" + BODY, ("400", "402", "404")),
        ("name,2019,2020,2021\n" + NAMED, ("2019", "2020", "2021")),
        (",0.1,0.25,0.7\n" + NAMED, ("0.1", "0.25", "0.7")),
        ("a,2019,2020\n" + BODY, ("a", "2019", "2020")),
        ("^a.*$,*,c\n" + BODY, ("^a.*$", "*", "c")),
        ("a,b,c\n" + BODY.replace("\n", "\na,b,c\n# again\n", 1), ABC),
        ("n,a,b,c\n" + NAMED + "Total,9,77,23\n\nSource: the plant, 2024\n", ABC),
        ("n,a,b,c\n" + NAMED + "合计,9,77,23\n", ABC),
        ("n,a,b,c\n" + NAMED + "Mean,2,19,6", ABC),
        ("a,b,c\n" + BODY + "4 rows selected.\n", ABC),
    ],
)
def test_the_same_table_is_found_in_every_layout(read, text, names):
    table = read(text)
    assert table.columns == names
    assert_array_equal(table.values, ROWS)


@pytest.mark.parametrize(
    ("first", "row"),
    [
        ("?,?,5", [np.nan, np.nan, 5]),
        (",,5", [np.nan, np.nan, 5]),
        ("Bad,Bad,Bad", [np.nan] * 3),
        ("1,4,3", [1, 4, 3]),
        ("0,0,0", [0, 0, 0]),
    ],
)
@pytest.mark.parametrize("header", ["", "a,b,c\n"])
def test_an_odd_first_row_is_still_data(read, header, first, row):
    assert_array_equal(read(f"{header}{first}\n{BODY}").values, [row, *ROWS])


def test_rows_of_words_beside_a_time_are_rows_of_gaps(read):
    stamps = [f"2024-01-01 00:0{i}" for i in range(6)]
    cells = ["Stopped,Stopped,Stopped", *BODY.split(), ",,"]
    table = read("time,a,b,c\n" + "".join(f"{t},{c}\n" for t, c in zip(stamps, cells, strict=True)))
    assert (table.n_rows, table.missing_cells) == (6, 6)
    assert "line 2: 'Stopped' in 'a'" in table.notes[0]


def test_units_are_kept(read):
    table = read("a,b,c\n[kg],(°C),-\n" + BODY)
    assert [column.unit for column in table.schema.columns] == ["kg", "°C", ""]


def test_descriptions_are_kept(read):
    table = read("a,b,c\nFeed to the reactor,Cooling water,Top pressure\nkg,°C,bar\n" + BODY)
    assert table.schema.columns[1] == Column("b", unit="°C", description="Cooling water")


def test_whatever_is_left_out_is_reported_with_its_line(read):
    notes = " ".join(read("Title\nn,a,b,c\n" + NAMED + ",,,\nTotal,9,77,23\nby Li\n").notes)
    for expected in ("'Title'", "line 7", "line 8: 'Total'", "line 9: 'by Li'"):
        assert expected in notes


def test_a_label_that_sounds_like_a_total_is_kept(read):
    assert read("n,a,b,c\n" + NAMED.replace("p", "average").replace("s", "average")).n_rows == 4


def test_header_row_overrules(read):
    assert read("400,402,404\n" + BODY, header_row=0).n_rows == 5
    table = read("x\n\n9,3,5\n" + BODY, header_row=3)
    assert (table.columns, table.n_rows) == (("9", "3", "5"), 4)


def test_transposed_names_come_from_the_first_column(read):
    table = read("Title\nid,p,q,r,s\na,1.5,2.5,0.5,4.5\nb,20.25,10.75,30.5,15.5\n", transpose=True)
    assert (table.columns, table.row_names) == (("a", "b"), list("pqrs"))
    assert_array_equal(table.values, np.array(ROWS)[:, :2])


def test_a_short_row_is_padded_and_reported(read):
    table = read("a,b,c\n" + BODY + "3.5,1")
    assert_array_equal(table.values[-1], [3.5, 1, np.nan])
    assert "ends early" in table.notes[0]
    assert "line 6" in table.notes[0]


def test_quotes_are_taken_as_spreadsheets_take_them(read):
    names = ['5" pipe', '"two\nlines, ""quoted"""', "r", ' "s,t" ']
    table = read("n,a,b,c\n" + "".join(map("{},{}\n".format, names, BODY.split())))
    assert table.row_names == ['5" pipe', 'two\nlines, "quoted"', "r", "s,t"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (" \n\n", "empty"),
        ("a,b,c\n", "no rows"),
        ("a,b,c\n1,2,3\n", "only 1 row"),
        ("a,b\nx,y\nz,w\n", "no column of numbers"),
        ("a,b,c\n" + BODY + "1,2,3,4\n" + BODY, "line 6 has 4 cells"),
        ("a b c\n" + SPACED + "1 2\n" + SPACED, "line 6 has 2 cells"),
        ("a,b,c\n" + BODY.replace(".", ","), "line 2 has 5 cells"),
        ("a a b c\n" + SPACED, "4 names"),
        ("n,a,b,c\n" + NAMED + '"t,1,2,3\n' + NAMED, "line 6 opens a quote"),
        ("n,a,b,c\n" + NAMED + '"t,1,2,3\n"u",1,2,3\n', "line 6 opens a quote"),
        ("a,b,c\n" + BODY + "c,b,a\n" + BODY, "line 6.*another order"),
        ("a,b,c\n" + BODY + "1,-inf,3\n", "line 6.*'b'.*na='-inf'"),
        ("<html><table></table></html>", "HTML"),
    ],
)
def test_what_cannot_be_read_is_named(read, text, message):
    with pytest.raises(InputError, match=f"t.csv.*{message}"):
        read(text)


def test_quoted_row_names_beside_one_column(read):
    assert read('"","w"\n"p",1\n"q",25\n"r",3\n').columns == ("w",)
