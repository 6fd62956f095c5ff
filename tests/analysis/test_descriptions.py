"""With a tag list, every output calls a column by its description."""

import re
from zipfile import ZipFile

import numpy as np
import polars as pl
import pytest

import eigenlens as el
from tests.planted import low_rank

TAGS = {
    "TI_101": "Inlet temperature",
    "PI_202": "Drum pressure",
    "FI_303": "Feed flow",
    "LI_404": "Tank level",
    "AI_505": "Flue oxygen",
}


@pytest.mark.parametrize("method", ["pca", "robust", "mixed", "factor", "kernel"])
def test_clusters_loadings_workbook_and_explorer_use_the_descriptions(tmp_path, method):
    rows = low_rank(120, 5, 2, 0.3) + np.repeat([[0] * 5, [30, -30, 30, 0, 30]], 60, axis=0)
    table = pl.DataFrame(rows, schema=list(TAGS)).with_columns(shift=np.tile(["a", "b"], 60))
    pl.DataFrame({"tag": list(TAGS), "description": list(TAGS.values())}).write_csv(
        tags := tmp_path / "tags.csv"
    )
    result = el.analyze(table, 2, method=method, cluster=2, tags=tags)
    result.write(tmp_path / "out", xlsx=True)
    codes = re.compile("|".join(TAGS))
    assert not codes.findall(re.sub(r".*el\.analyze\(.*", "", result.summary()))
    if method != "kernel":
        loadings = pl.read_csv(tmp_path / "out/loadings.csv")
        assert loadings["description" if method == "pca" else "column"][:5].to_list() == list(
            TAGS.values()
        )
    with ZipFile(tmp_path / "out/results.xlsx") as book:
        cells = "".join(book.read(name).decode() for name in book.namelist() if ".xml" in name)
    assert ("Drum pressure" in cells, codes.findall(cells)) == (True, [])
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    before_the_list_of_columns, _, _ = page.rpartition("<section")
    assert not re.findall(rf".{{60}}(?:{codes.pattern}).{{30}}", before_the_list_of_columns)
    assert "Drum pressure" in page.partition("Explore the rows</h2>")[2].partition("</section>")[0]
