"""Other people's files, read with no options."""

import json

import numpy as np
from numpy.testing import assert_allclose

from eigenlens import read_table
from eigenlens.table.tags import read_tags


def test_the_sixteen_tables(shared):
    folder = shared / "data" / "tables"
    expectations = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    assert len(expectations) == 16
    for name, expected in expectations.items():
        table = read_table(folder / name)
        found = {
            "rows": table.n_rows,
            "numeric_columns": len(table.schema.names("measurement", "constant")),
            "constant_columns": len(table.schema.names("constant")),
            "missing_cells": table.missing_cells,
        }
        assert found == {key: expected[key] for key in found}, name
        assert table.aside.width == len(expected["non_numeric"]), name
        if expected["top3_ratio"]:
            complete = table.values[~np.isnan(table.values).any(axis=1)]
            eigenvalues = np.linalg.eigvalsh(np.corrcoef(complete.T))[::-1]
            assert_allclose(eigenvalues[:3] / eigenvalues.sum(), expected["top3_ratio"], 1e-6)


def test_tennessee_eastman(shared):
    folder = shared / "data" / "tep"
    table = read_table(folder / "d00.dat", transpose=True)
    assert_allclose(table.values, np.loadtxt(folder / "d00.dat").T)
    assert read_table(folder / "d06_te.dat").values.shape == (960, 52)
    assert read_tags(folder / "tags.csv", table.columns)["x2"].description == "D feed"


def test_skab_flags_are_labels(shared):
    table = read_table(shared / "data" / "skab" / "*" / "*.csv")
    assert len(table.columns) == 8
    assert table.schema.names("label") == ("anomaly", "changepoint")
    assert not np.isnat(table.times).any()
