"""results.xlsx, and any table as a workbook."""

import datetime as dt
import shutil
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import eigenlens as el
from eigenlens.io import workbook
from eigenlens.io.write import write_frame
from tests.planted import answers, indicators

RISKY = ["=1+1", "{=A1}", "https://example.org", "<r><t>x</t></r>", "007", "+1", "北京"]


def sheets(path):
    return pd.read_excel(path, sheet_name=None, index_col=0)


def test_the_workbook_has_the_numbers_of_the_json(run):
    frame = indicators()
    frame.write_csv("t.csv")
    options = "--rank", "--reverse", "debt", "--rotate", "varimax", "--cluster", "2"
    found = run("analyze", "t.csv", *options, "-o", "out", "--json").json
    book, data = sheets("out/results.xlsx"), frame.drop("region").to_pandas()
    described = data.describe().T[["count", "mean", "std", "min", "max"]]
    np.testing.assert_allclose(book["Descriptive statistics"], described)
    np.testing.assert_allclose(book["Correlations"], data.corr())
    keys = {
        "KMO by variable": "kmo_by_variable",
        "Communalities": "communalities",
        "Component matrix": "loadings",
        "Rotated component matrix": "rotated_loadings",
        "Score coefficients": "score_coefficients",
    }
    for sheet, key in keys.items():
        np.testing.assert_allclose(book[sheet].squeeze(), found["tables"][key], rtol=1e-14)
    eigenvalues = np.linalg.eigvalsh(data.corr())[::-1]
    np.testing.assert_allclose(book["Total variance explained"]["Eigenvalue"], eigenvalues)
    test = book["KMO and Bartlett"].reset_index().iloc[0, :4].tolist()
    suitability = found["suitability"]
    assert test == pytest.approx([suitability["kmo"], *suitability["bartlett"].values()])
    ranked = found["ranking"]["rows"]
    assert book["Ranking"]["region"].tolist() == [row["row"] for row in ranked]
    assert book["Ranking"]["Composite"].tolist() == pytest.approx([r["composite"] for r in ranked])
    scores = pd.read_csv("out/scores.csv", index_col=0)
    np.testing.assert_allclose(book["Scores"].astype(float), scores.astype(float), atol=1e-14)
    assert book["Clusters"]["Rows"].sum() == len(frame)


def test_small_loadings_are_hidden_and_the_page_has_the_same_tables(tmp_path):
    analysis = el.analyze(answers(), method="factor", rotate="oblimin", cutoff=0.4)
    analysis.to_excel(tmp_path / "t.xlsx")
    book, page = sheets(tmp_path / "t.xlsx"), analysis.to_html()
    loadings = book["Sorted loadings"][["F1", "F2"]]
    assert loadings.notna().to_numpy().tolist() == [[True, False]] * 4 + [[False, True]] * 4
    assert loadings["F1"][:4].abs().is_monotonic_decreasing
    assert {"Pattern matrix", "Factor correlations", "Reliability"} <= book.keys()
    assert [title for title in book if f">{title}<" not in page] == ["Contents", "Scores"]


def test_an_output_named_xlsx_is_a_workbook(run, tmp_path):
    indicators().write_csv("t.csv")
    assert run("analyze", "t.csv", "--method", "robust", "-o", "a.xlsx").status == 0
    assert {"Loadings", "Scores"} <= sheets("a.xlsx").keys()
    run("fit", "t.csv", "-k", "2", "-o", "m.npz")
    assert run("transform", "m.npz", "t.csv", "-o", "s.xlsx").status == 0
    assert pd.read_excel("s.xlsx").columns.tolist() == ["region", "PC1", "PC2"]


def test_a_forecast_and_a_monitors_statistics_can_be_workbooks(run):
    indicators(400).drop("region").write_csv("t.csv")
    assert run("forecast", "t.csv", "--horizon", "3", "-o", "f.xlsx").status == 0
    assert len(pd.read_excel("f.xlsx")) == 3
    run("monitor", "fit", "t.csv", "-o", "m.npz")
    assert run("monitor", "run", "m.npz", "t.csv", "-o", "m.xlsx").status == 0
    assert len(pd.read_excel("m.xlsx")["alarm"]) == 400


def test_cells_keep_their_kinds(tmp_path):
    numbers = [1.5, np.nan, None, np.inf, 0.0, 1e-300, -2.0]
    days = [dt.date(1850, 1, 1), *[dt.date(2024, 2, 29)] * 6]
    frame = pl.DataFrame({"=A2": RISKY, "x": numbers, "id": [2**60 + 1] * 7, "day": days})
    write_frame(frame, tmp_path / "t.xlsx")
    text, x, ids, day = openpyxl.load_workbook(tmp_path / "t.xlsx").active.columns
    assert [(c.value, c.data_type, c.hyperlink) for c in text] == [
        (cell, "s", None) for cell in ["=A2", *RISKY]
    ]
    assert [cell.value for cell in x[1:]] == [1.5, None, None, "inf", 0, 1e-300, -2]
    assert ids[1].value == str(2**60 + 1)
    assert [cell.value for cell in day[1:3]] == ["1850-01-01", dt.datetime(2024, 2, 29)]


def test_past_the_limits_a_sheet_says_where_the_rest_is(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_ROWS", 25)
    write_frame(pl.DataFrame({"x": range(40)}).iter_slices(7), tmp_path / "t.xlsx")
    first, second = (sheet.index.tolist() for sheet in sheets(tmp_path / "t.xlsx").values())
    assert first[:-1] + second == list(range(40))
    assert first[-1] == "The rest is in the sheet Table (2)."
    el.analyze(indicators(40)).to_excel(tmp_path / "t.xlsx")
    *rows, last = sheets(tmp_path / "t.xlsx")["Scores"].index
    assert len(rows) == 25
    assert "scores.csv" in last
    with pytest.raises(el.InputError, match="16,384 columns"):
        write_frame(pl.DataFrame(np.zeros((1, 16_385))), tmp_path / "t.xlsx")


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_libreoffice_reads_the_same_cells(tmp_path):
    frame = indicators(7).with_columns(region=pl.Series(RISKY))
    el.analyze(frame, rank=True).to_excel(tmp_path / "t.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "again"]
    subprocess.run([*convert, "t.xlsx"], cwd=tmp_path, check=True, capture_output=True)
    ours, theirs = sheets(tmp_path / "t.xlsx"), sheets(tmp_path / "again" / "t.xlsx")
    assert ours.keys() == theirs.keys()
    for name, sheet in ours.items():
        pd.testing.assert_frame_equal(sheet, theirs[name], check_dtype=False)


def test_a_workbook_that_is_left_from_an_earlier_run_is_named(tmp_path):
    (tmp_path / "results.xlsx").write_bytes(b"mine")
    rows = np.random.default_rng(0).normal(size=(30, 3))
    with pytest.warns(UserWarning, match="from an earlier run"):
        el.analyze(rows, 2).write(tmp_path)
    assert (tmp_path / "results.xlsx").read_bytes() == b"mine"


def test_the_correlations_of_too_many_columns_are_left_out_with_a_note(tmp_path, monkeypatch):
    monkeypatch.setattr("eigenlens.analysis.tables.layout.MAX_CORRELATED", 3)
    result = el.analyze(rows := np.random.default_rng(0).random((40, 4)))
    result.to_excel(tmp_path / "wide.xlsx")
    book = sheets(tmp_path / "wide.xlsx")
    assert "Correlations" not in book
    assert book["Contents"]["Description"].str.contains("no correlations for over 3").any()
    np.testing.assert_allclose(result.tables.correlations, np.corrcoef(rows.T))
