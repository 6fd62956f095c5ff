"""Small made-up files, one for each kind of misreading, and the right result of each."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from eigenlens import InputError, read_table

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text(encoding="utf-8"))
SIDEWAYS = [name for name, case in EXPECTED.items() if "--transpose" in case["right"]]


@pytest.mark.parametrize("name", [name for name, case in EXPECTED.items() if "rows" in case])
def test_shape_and_eigenvalues(name):
    expected = EXPECTED[name]
    # The figures of the long export count its one reading of uncertain quality in.
    quality = [192, 64] if name == "long_format.csv" else None
    table = read_table(CASES / name, transpose=name in SIDEWAYS or None, good_quality=quality)
    assert table.values.shape == (expected["rows"], expected["columns"])
    assert table.notes or "with a note" not in expected["right"]
    if "top3_ratio" in expected:
        eigenvalues = np.linalg.eigvalsh(np.corrcoef(table.values.T))[::-1]
        assert_allclose(eigenvalues[:3] / eigenvalues.sum(), expected["top3_ratio"], atol=6e-5)


@pytest.mark.parametrize("name", SIDEWAYS)
def test_variables_in_rows_stop_the_reader(name):
    with pytest.raises(InputError, match=r"transpose=True.*transpose=False"):
        read_table(CASES / name)
    assert read_table(CASES / name, transpose=False).n_rows >= EXPECTED[name]["columns"]


def test_lines_above_an_axis_are_labels():
    table = read_table(CASES / "spectra_in_columns.csv", transpose=True)
    assert table.aside.columns == ["Sample Number:", "Group Code:", "Wavenumbers"]
    assert table.columns[:2] == ("900.25", "902.25")


def test_a_correlation_matrix_is_known():
    with pytest.raises(InputError, match=r"correlation matrix.*56\.63%.*22\.17%.*7\.00%"):
        read_table(CASES / "correlation_matrix.csv")


def test_999_is_missing_only_where_it_stands_apart():
    table = read_table(CASES / "true_999_in_other_column.csv")
    assert table.missing_counts.tolist() == [1, 0, 0, 0]
    assert table.column("geneB")[5] == 999


def test_a_time_of_day_among_dates_has_no_date():
    times = read_table(CASES / "clock_time_among_dates.csv").times
    assert np.isnat(times[0])
    assert times[1:].min() == np.datetime64("2031-03-15")
