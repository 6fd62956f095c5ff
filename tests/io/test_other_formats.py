"""The files of other programs, written by their own libraries where those are at hand."""

import bz2
import gzip
import json
import pickle
import sqlite3
from contextlib import closing

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import io, sparse

from eigenlens import InputError, read_table

VALUES = np.random.default_rng(0).normal(size=(8, 3)).round(2)
FRAME = pd.DataFrame(VALUES, columns=["a", "b", "c"])


@pytest.mark.parametrize("writer", ["write_sav", "write_dta"])
def test_spss_and_stata(tmp_path, writer):
    pyreadstat = pytest.importorskip("pyreadstat")
    frame = FRAME.assign(arm=[1, 2] * 4, q=[1, 2, 3, 3, 2, 1, 2, 3])
    labels = {"arm": {1: "placebo", 2: "drug"}, "q": {1: "Disagree", 2: "Neutral", 3: "Agree"}}
    getattr(pyreadstat, writer)(
        frame, str(tmp_path / "t"), column_labels={"a": "Height"}, variable_value_labels=labels
    )
    table = read_table(tmp_path / "t")
    assert_array_equal(table.values, frame[["a", "b", "c", "q"]])
    assert table.aside["arm"].to_list() == ["placebo", "drug"] * 4
    assert table.schema.descriptions == {"a": "Height"}


def test_matlab(tmp_path):
    io.savemat(path := tmp_path / "t.mat", {"y": VALUES[:, 0], "run": {"X": VALUES}, "note": "x"})
    assert_array_equal(read_table(path).values, VALUES)
    assert_array_equal(read_table(path, transpose=True).values, VALUES.T)
    assert read_table(path, sheet="y").columns == ("y",)
    io.savemat(path, {"p": VALUES[:, 0], "q": VALUES[:, 1], "rate": 50})
    assert_array_equal(read_table(path).values, VALUES[:, :2])
    path.write_bytes(path.read_bytes()[:150])
    with pytest.raises(InputError, match="damaged"):
        read_table(path)


@pytest.mark.parametrize("kind", ["dense", "csr", "csc"])
def test_h5ad(tmp_path, kind):
    with pytest.importorskip("h5py").File(tmp_path / "t.h5ad", "w") as file:
        if kind == "dense":
            file["X"] = VALUES
        else:
            matrix = getattr(sparse, f"{kind}_array")(VALUES)
            file.create_group("X").update(
                {k: getattr(matrix, k) for k in ("data", "indices", "indptr")}
            )
            file["X"].attrs.update({"encoding-type": f"{kind}_matrix", "shape": VALUES.shape})
        file["var/_index"], file["obs/_index"] = ["g1", "g2", "g3"], list("stuvwxyz")
        file["obs/kind/codes"], file["obs/kind/categories"] = [0, 1, 1, -1] * 2, ["B", "T"]
        file["var"].attrs["_index"] = "_index"
        file["obs"].attrs.update({"_index": "_index", "column-order": ["kind"]})
    table = read_table(tmp_path / "t.h5ad")
    assert_array_equal(np.asarray(table), VALUES)
    assert sparse.issparse(table.values) == (kind != "dense")
    assert (table.columns, table.row_names[0]) == (("g1", "g2", "g3"), "s")
    assert table.aside["kind"].to_list()[:4] == ["B", "T", "T", None]


def test_arff_with_text_and_sparse_rows(file):
    head = ["% by hand", "@RELATION r", "@attribute 'a b' real", "@attribute c numeric"]
    head += ["@attribute note string", "@attribute kind {1, 2}", "@data"]
    table = read_table(file(*head, "1.5,?,'x, y',2", "{1 2.5, 2 z}", "3.5,4.5,z,1"))
    assert_array_equal(table.values, [[1.5, np.nan], [0, 2.5], [3.5, 4.5]])
    assert table.columns == ("a b", "c")
    assert table.aside["note"][0] == "x, y"


def test_other_binary_formats_are_named(tmp_path):
    with closing(sqlite3.connect(tmp_path / "SQLite")) as database:
        FRAME.to_sql("t", database)
    (tmp_path / "pickle").write_bytes(pickle.dumps(VALUES))
    (tmp_path / "RData").write_bytes(gzip.compress(b"RDX3\nX\n\0\0\0\3"))
    io.netcdf_file(tmp_path / "NetCDF", "w").close()
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=f"its format is .*{path.name}"):
            read_table(path)


def test_a_pandas_index_names_the_rows(tmp_path):
    frame = FRAME.set_axis(pd.Index([70, 12, 45, 3, 98, 61, 27, 54], name="key"))
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_feather(tmp_path / "t.arrow")
    for source in (*tmp_path.iterdir(), pa.table(frame), pa.table(frame.rename_axis(None))):
        assert_array_equal(read_table(source).values, VALUES)


def test_structs_and_lists_become_columns(tmp_path):
    frame = pl.DataFrame({"pump": [{"flow": v} for v in VALUES[:, 0]], "v": VALUES[:, 1:].tolist()})
    frame.write_parquet(tmp_path / "t.parquet")
    for table in map(read_table, (frame, tmp_path / "t.parquet")):
        assert table.columns == ("pump.flow", "v.0", "v.1")
        assert_array_equal(table.values, VALUES)


def test_a_key_that_comes_late_is_a_column(file):
    records = [
        {"a": i % 7 + 0.5, "pad": "x" * 300} | ({"b": i / 8} if i > 1900 else {})
        for i in range(2000)
    ]
    assert read_table(file(*map(json.dumps, records))).missing_counts.tolist() == [0, 1901]


def test_a_workbooks_numbers_texts_and_errors(tmp_path):
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1.101, "0,13"], ["0,25", 2.202], ["#DIV/0!", 3], [4, "#N/A"], [5, 6]):
        book.active.append(row)
    spilled = book.create_sheet()["A1"]
    spilled.value, spilled.data_type = "#SPILL!", "e"
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx")
    expected = [[1.101, 0.13], [0.25, 2.202], [np.nan, 3], [4, np.nan], [5, 6]]
    assert_array_equal(table.values, expected)
    assert "#DIV/0!" in table.notes[-1]


def test_good_files_that_look_like_something_else(file, tmp_path):
    (tmp_path / "t.bz2").write_bytes(bz2.compress(FRAME.to_csv(index=False).encode(), 1))
    assert_array_equal(read_table(tmp_path / "t.bz2").values, VALUES)
    assert read_table(file("term,a,b", "x^0,1.5,2.5", "x^1,2.5,0.5")).row_names == ["x^0", "x^1"]
    rows = [f'{i % 9}.5,"' + "one\n" * 20 + 'two"' for i in range(8000)]
    assert read_table(file("a,remark", '1.5,12" pipe', *rows)).n_rows == 8001


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["66.71K", "1.2M", "2B", "$3.5bn"], [66710, 1.2e6, 2e9, 3.5e9]),
        (["3万", "5亿", "-1.5万", "1.2万亿"], [3e4, 5e8, -15000, 1.2e12]),
        (["<0.01", ">100", "≤ 4", "7.5"], [0.005, 100, 2, 7.5]),
        (["1 - Strongly disagree", "2", "4", "5 = 非常同意"], [1, 2, 4, 5]),
        ([180, 204, 191, 187], [180, 204, 191, 187]),
    ],
)
def test_cells_that_are_numbers(file, cells, values):
    table = read_table(file("heater zone,b", *(f"{cell},{i}.5" for i, cell in enumerate(cells))))
    assert table.columns == ("heater zone", "b")
    np.testing.assert_allclose(table.values[:, 0], values)


def test_names_and_codes_that_look_like_numbers(file):
    table = read_table(
        file(",x1,3M,<18,band,id", "p,1.5,2,3,<30,101T", "q,2.5,4,1,>30,102T", "r,1,5,7,>30,104T")
    )
    assert table.columns == ("x1", "3M", "<18")


def test_one_of_several_arrays_in_an_archive_is_read_by_name(tmp_path):
    train = np.arange(12.0).reshape(4, 3) ** 2
    np.savez(path := tmp_path / "server.npz", test=train[:2], train=train)
    assert np.array_equal(read_table(path, sheet="train").values, train)
    with pytest.raises(InputError, match="sheet= takes 'test', 'train'"):
        read_table(path)
