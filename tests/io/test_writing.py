"""Tables of results."""

import codecs
import csv
import io

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from eigenlens import InputError
from eigenlens.io.write import beside, write_frame


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    cells = ["=1+1", "+a", "-a", "@a", " =a", "\ta", "-1.5", "温度"]
    write_frame(pl.DataFrame({"=name": cells, "x": -1.0}), tmp_path / "t.csv")
    data = (tmp_path / "t.csv").read_bytes()
    assert data.startswith(codecs.BOM_UTF8)
    first, second = zip(*csv.reader(io.StringIO(data.decode("utf-8-sig"))), strict=True)
    assert list(first) == ["'=name", *(f"'{cell}" for cell in cells[:6]), "-1.5", "温度"]
    assert second[1] == "-1.0"


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("t.csv", pl.read_csv),
        ("t.csv.gz", pl.read_csv),
        ("t.tsv", lambda path: pl.read_csv(path, separator="\t")),
        ("t.parquet", pl.read_parquet),
    ],
)
def test_parts_make_one_table(tmp_path, name, read):
    frame = pl.DataFrame({"n": ["a", "b,c", None], "^x$": [0.1, None, 1 / 3]})
    write_frame([frame[:1], frame[1:]], tmp_path / name)
    assert read(tmp_path / name).to_dict(as_series=False) == frame.to_dict(as_series=False)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_suffix_that_would_mislead_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"not as \.ods"):
        write_frame(pl.DataFrame({"a": [1]}), tmp_path / "t.ods")


def test_an_input_column_makes_way_for_a_result_of_its_name():
    joined = beside(pl.DataFrame({"PC1": ["a"]}), np.array([[2.0]]), ["PC1"])
    assert_frame_equal(joined, pl.DataFrame({"PC1_input": ["a"], "PC1": [2.0]}))
