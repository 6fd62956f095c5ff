"""Every format and dialect gives back what was written."""

import csv
import gzip
import io
import json
import zipfile
from datetime import datetime, time

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.io import mmwrite

from eigenlens import InputError, read_table

NAMES = {
    "utf-8": ["温度", "débit", "p, bar", "q;r", "s|t"],
    "utf-8-sig": ["温度", "débit", "a b", 'q"r', "s"],
    "utf-16": ["温度", "débit", "p", "q", "s"],
    "gb18030": ["反应温度", "进料流量", "塔顶压力", "液位高度", "电机转速"],
    "cp1252": ["température", "débit", "Höhe", "durée", "Größe"],
}
VALUES = np.random.default_rng(0).normal(size=(30, 3)) * [1e-12, 1, 1e9]
FRAME = pl.DataFrame(VALUES, list("abc"))


@settings(max_examples=100)
@given(
    seed=st.integers(0, 2**32),
    encoding=st.sampled_from(list(NAMES)),
    separator=st.sampled_from(",;\t| "),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    marks=st.sampled_from([("", "."), ("", ","), (",", "."), (".", ","), (" ", ",")]),
    gap=st.sampled_from(["", "NA", "?", "#N/A", "Bad", "I/O Timeout", "-9999"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    extras=st.sets(st.sampled_from(["header", "title", "units", "ids", "trailing", "gzip"])),
)
def test_random_tables_in_every_dialect(
    tmp_path_factory, seed, encoding, separator, line_end, marks, gap, quoting, extras
):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(8, 40), rng.integers(2, 6)
    values = (rng.uniform(1, 2, (height, width)) * 10.0 ** rng.integers(0, 5, width)).round(2)
    values[rng.integers(height), rng.integers(width)] = np.nan
    spelling = str.maketrans(dict(zip(",.", marks, strict=True)))
    gap = gap or "NA" * (separator == " ")
    rows = [[gap if np.isnan(x) else f"{x:,}".translate(spelling) for x in row] for row in values]
    if "header" in extras:
        units = [["kg", "%", "m/s", "bar", "K"][:width]] if "units" in extras else []
        rows = [NAMES[encoding][:width], *units, *rows]
    if "ids" in extras:
        rows = [[f"lot{chr(97 + i % 26) * (1 + i // 26)}", *row] for i, row in enumerate(rows)]
    if "trailing" in extras and separator != " ":
        rows = [[*row, ""] for row in [*rows, [""] * len(rows[0])]]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quoting)
    writer.writerows([["Report"], []] * ("title" in extras) + rows)
    data = text.getvalue().encode(encoding)
    path = tmp_path_factory.mktemp("dialect") / "table"
    path.write_bytes(gzip.compress(data) if "gzip" in extras else data)
    table = read_table(path)
    assert_array_equal(table.values, values)
    if "header" in extras and encoding.startswith("utf"):
        assert list(table.columns) == NAMES[encoding][:width]


def write_xls(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for i, row in enumerate([FRAME.columns, *FRAME.rows()]):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    book.save(str(path))


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t[1].parquet", FRAME.write_parquet),
        ("t.jsonl", FRAME.write_ndjson),
        ("t.json", FRAME.write_json),
        ("t.xlsx", FRAME.write_excel),
        ("t.xls", write_xls),
        ("t.csv.xz", lambda path: FRAME.to_pandas().to_csv(path)),
        ("t.npy", lambda path: np.save(path, VALUES)),
        ("t.npz", lambda path: np.savez(path, VALUES)),
        ("s.npz", lambda path: sparse.save_npz(path, sparse.csc_array(VALUES))),
        ("t.mtx", lambda path: mmwrite(path, sparse.coo_array(VALUES))),
        ("t.txt", lambda path: np.savetxt(path, VALUES)),
    ],
)
def test_formats_keep_every_digit_and_damage_is_named(tmp_path, name, write):
    write(path := tmp_path / name)
    assert_allclose(np.asarray(read_table(path)), VALUES, rtol=1e-15)
    assert read_table([path, path]).n_rows == 60
    path.write_bytes(path.read_bytes()[: 60 if name == "t.txt" else 333])
    with pytest.raises(InputError, match=name[-4:]):
        read_table(path)


def test_a_workbook_with_notes_first_and_split_times(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        book.add_worksheet("About").write_row(0, 0, ["Version", 2])
        sheet = book.add_worksheet("Data")
        sheet.write_row(2, 1, ["Date", "Time", "a", "b"])
        day, hour = (book.add_format({"num_format": code}) for code in ("yyyy-mm-dd", "hh:mm"))
        for i, row in enumerate(VALUES[:20], 3):
            sheet.write(i, 1, datetime(2024, 3, 1), day)
            sheet.write(i, 2, time(i, 30), hour)
            sheet.write_row(i, 3, row[:2])
        sheet.write(9, 4, "Bad")
    table = read_table(path)
    assert (table.columns, table.missing_cells) == (("a", "b"), 1)
    assert table.times[0] == np.datetime64("2024-03-01T03:30")
    assert "row 10" in table.notes[-1]
    assert read_table(path, sheet=2, header_row=3).n_rows == 20
    with pytest.raises(InputError, match="'About', 'Data'"):
        read_table(path, sheet="Other")


def test_several_files_are_matched_by_name_in_natural_order(tmp_path):
    FRAME[:10].write_csv(tmp_path / "2.csv")
    FRAME[10:].select("c", "a", "b").write_csv(tmp_path / "10.csv", separator=";")
    assert_array_equal(read_table(tmp_path / "*.csv").values, VALUES)
    FRAME.drop("b").write_csv(tmp_path / "11.csv")
    with pytest.raises(InputError, match=r"11\.csv.*'b'"):
        read_table(tmp_path / "*.csv")


def test_a_file_named_like_a_pattern_is_that_file(tmp_path):
    FRAME[:10].write_csv(tmp_path / "t[1].csv")
    FRAME.write_csv(tmp_path / "t1.csv")
    assert read_table(tmp_path / "t[1].csv").n_rows == 10


def test_json_lines_may_nest_and_lack_keys(tmp_path):
    rows = [{"a": 1.5, "p": {"q": 2}}, {"a": "Bad", "p": {"q": 5}}, {"a": 2.5}]
    (path := tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    table = read_table(path)
    assert table.columns == ("a", "p.q")
    assert_array_equal(table.values, [[1.5, 2], [np.nan, 5], [2.5, np.nan]])


def test_another_encoding_is_given_by_option(tmp_path):
    pd.DataFrame(VALUES, columns=list("甲乙丙")).to_csv(tmp_path / "t.csv", encoding="big5")
    assert read_table(tmp_path / "t.csv", encoding="big5").columns == tuple("甲乙丙")


def test_limits(tmp_path, monkeypatch):
    path = tmp_path / "t"
    path.write_bytes(gzip.compress(b"1" * (17 << 20), 1))
    with pytest.raises(InputError, match="line 1 is longer than the limit"):
        read_table(path)
    path.write_text("1," * 200_000 + "1\n")
    with pytest.raises(InputError, match="200,001 columns"):
        read_table(path)
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    with pytest.raises(InputError, match="1,048,576 rows and 16,384 columns"):
        read_table(path)
    monkeypatch.setattr("eigenlens.io.formats.xlsx.MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks past the limit"):
        read_table(path)


def test_what_is_no_table_is_refused(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([[{}, {}]]))
    (tmp_path / "noise").write_bytes(np.random.default_rng(0).bytes(5000))
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", "a,b")
    for path in [*tmp_path.iterdir(), tmp_path]:
        with pytest.raises(InputError, match=path.name):
            read_table(path)
