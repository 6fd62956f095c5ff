"""What a process engineer or a chemist expects to read about their own kinds of table."""

import numpy as np
import polars as pl
import pytest

import eigenlens as el
from tests.planted import low_rank


@pytest.fixture(autouse=True)
def without_figures(monkeypatch):
    monkeypatch.setattr(el.Analysis, "_page", "")


def said(result):
    return " ".join(map(str, result.findings))


def test_a_fleet_names_its_rows_by_unit_and_cycle_wherever_its_numbers_start(run):
    rows = low_rank(240, 5, 1, 0.3)
    rows[47, 2] += 40
    fleet = {"unit": np.repeat(np.arange(51, 59), 30), "cycle": np.tile(np.arange(1, 31), 8)}
    pl.DataFrame(fleet).hstack(pl.DataFrame(rows)).write_csv("fleet.csv")
    result = el.analyze("fleet.csv")
    assert len(result.origin.columns) == 5
    assert "The furthest out is unit 52 cycle 18:" in said(result)
    assert el.read_table("fleet.csv", exclude_rows="unit 52 cycle 18").n_rows == 239
