"""Tables that lie on their side, matrices, and what shares a sheet with a table."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_wine

from eigenlens import InputError, read_table

RNG = np.random.default_rng(0)
VALUES = RNG.normal(50, 5, size=(12, 3)).round(2)
ROWS = [f"2031-03-{i + 1:02},{a},{b},{c}" for i, (a, b, c) in enumerate(VALUES)]


def by_years(corner, names, sizes):
    rows = np.outer(sizes, np.linspace(1, 1.5, 6)) * RNG.uniform(0.95, 1.05, (len(names), 6))
    body = (
        f"{name}," + ",".join(f"{v:.2f}" for v in row)
        for name, row in zip(names, rows, strict=True)
    )
    return [f"{corner},2020,2021,2022,2023,2024,2025", *body]


@pytest.mark.parametrize(
    "lines",
    [
        by_years("", ["GDP", "Exports", "Staff", "Rate", "Share"], [1e7, 1e6, 1e3, 5, 0.5]),
        by_years("Item", ["Coal (t)", "Power (kWh)", "Water (m3)", "Loss (%)"], [50, 80, 30, 9]),
        ["nm,a,b,c", *(f"{400 + 2 * i},{a},{b},{c}" for i, (a, b, c) in enumerate(VALUES))],
        [
            f"{400 + 2 * i}," + ",".join(f"{s * np.sin(i / 20):.4f}" for s in (1, 2, 3))
            for i in range(80)
        ],
    ],
)
def test_variables_in_rows(file, lines):
    with pytest.raises(InputError, match="each line seems to be a variable"):
        read_table(file(*lines))
    assert read_table(file(*lines), transpose=True).n_rows in (3, 6)


@pytest.mark.parametrize(
    "lines",
    [
        by_years("", ["北京", "河北", "青海", "西藏"], [1e6, 1e5, 300, 10]),
        by_years("Country", ["Aland", "Borduria", "Carpania", "Dor"], [1e9, 1e7, 1e4, 100]),
        by_years("", ["Aland", "Borduria", "Carpania", "Dor"], [9e4, 3e4, 5e3, 1e3]),
    ],
)
def test_places_by_years_are_right_as_they_stand(file, lines):
    assert read_table(file(*lines)).values.shape == (4, 6)


def test_covariances_and_triangles(file):
    frame = pd.DataFrame(RNG.normal(size=(30, 4)) * [1, 10, 100, 3], columns=list("abcd"))
    with pytest.raises(InputError, match="covariance matrix"):
        read_table(frame.cov())
    triangle = frame.corr().where(np.tri(4, dtype=bool)).round(2)
    with pytest.raises(InputError, match="correlation matrix"):
        read_table(file(triangle.to_csv()))
    assert read_table(frame[:4].abs()).values.shape == (4, 4)


@pytest.mark.parametrize(
    "lines",
    [
        ["date,a,b,c", "Serial,1021,1022,1023", "Gain,1.5,2,2.5", *ROWS],
        ["date,a,b,c", "Upper limit,90,90,90", *ROWS],
        ["date,a,b,c", *ROWS, "", "Costs", "item,net,gross", "coal,1.5,2.5", "gas,3.5,4.5"],
        ["date,a,b,c", *ROWS, "", "item,p,q,r,s,t", "coal,1,2,3,4,5", "gas,3,4,5,6,7"],
        ["date,a,b,c", *ROWS, "", "Line 2", "date,a,b,c", *ROWS[:5]],
        ["date,a,b,c", *ROWS[:6], "", "Logger restarted", "date,a,b,c", *ROWS[6:]],
        ["date,a,b,c", *ROWS, "date,x,y,z", *ROWS[:5]],
        ["date,a,b,c,,", ROWS[0] + ",Mean,50.2", ROWS[1] + ",SD,4.9", *ROWS[2:]],
        ["date,a,b,c,,Statistic,Value", ROWS[0] + ",,Mean,50.2", ROWS[1] + ",,SD,4.9", *ROWS[2:]],
    ],
)
@pytest.mark.parametrize("workbook", [False, True])
def test_what_is_no_data(file, tmp_path, lines, workbook):
    path = file(*lines)
    if workbook:
        rows = pd.DataFrame([[*line.split(","), *[""] * 7][:7] for line in lines])
        rows.to_excel(path := tmp_path / "t.xlsx", header=False, index=False)
    table = read_table(path)
    assert table.columns == ("a", "b", "c")
    assert_array_equal(table.values, VALUES)
    assert table.notes


def test_a_frame_that_was_saved_transposed(file):
    wine = load_wine(as_frame=True).data
    assert read_table(file(wine.to_csv())).values.shape == wine.shape
    path = file(wine.T.to_csv())
    with pytest.raises(InputError, match="orders of magnitude"):
        read_table(path)
    assert_array_equal(read_table(path, transpose=True).values, wine)


@pytest.mark.parametrize("heading", ["Sample {}", "样品{}", "2031-03-01 {:02}:00"])
def test_rows_of_one_size_under_headings_that_are_observations(file, heading):
    header = ",".join(["", *map(heading.format, range(1, 13))])
    rows = [",".join(map(str, row)) for row in VALUES.T]
    path = file(header, *map(",".join, zip(["Ca", "Mg", "Na"], rows, strict=True)))
    with pytest.raises(InputError, match="the columns are samples or moments"):
        read_table(path)
    assert_array_equal(read_table(path, transpose=True).values, VALUES)


def test_a_control_charts_subgroups_are_right_as_they_stand(file):
    rows = (f"G{i},{a},{b},{c}" for i, (a, b, c) in enumerate(VALUES))
    assert_array_equal(
        read_table(file("Subgroup,Sample 1,Sample 2,Sample 3", *rows)).values, VALUES
    )
