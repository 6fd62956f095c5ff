"""Numbers that carry a unit, and times that name a period."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from eigenlens import InputError, read_table
from eigenlens.io.read import load_table


@pytest.fixture
def saved(tmp_path):
    def save(cells, name="a"):
        rows = [f'"{cell}",{i * i % 7}.5,{i * 3 % 5}.25' for i, cell in enumerate(cells)]
        (tmp_path / "t.csv").write_text("\n".join([f"{name},b,c", *rows]), encoding="utf-8")
        return tmp_path / "t.csv"

    return save


@pytest.mark.parametrize("unit", ["元", " kg", "‰", " A", "mg/L", "元/吨", " m³/h", "岁"])
def test_one_unit_throughout_is_the_columns_unit(saved, unit):
    table = read_table(saved([f"35{unit}", f"1,200{unit}", "NA", f"-7{unit}", "0"]))
    assert_array_equal(table.values[:, 0], [35, 1200, np.nan, -7, 0])
    assert table.schema.column("a").unit == unit.strip()


@pytest.mark.parametrize(
    "cells",
    ["12A 14A 3A", "3rd 23rd 43rd", "1号 7号 3号", "2班 1班 5班", "1990s 1970s 1980s",
     "5kg 300g 2kg", "5元 3美元 8元", "5m 300k 2m"],
)  # fmt: skip
def test_codes_and_mixed_units_stay_text(saved, cells):
    assert read_table(saved(cells.split())).columns == ("b", "c")


@pytest.mark.parametrize("cells", ["$5 €3 $8", "20°C 70°F 22℃"])
def test_mixed_signs_are_refused(saved, cells):
    with pytest.raises(InputError, match="mixes the units"):
        read_table(saved(cells.split()))
    assert read_table(saved(cells.split()), exclude="a").columns == ("b", "c")


def test_new_rows_must_have_the_models_unit(saved):
    schema = read_table(saved(["35元", "12元", "1.5万元"])).schema
    assert load_table(saved(["2万元"]), schema=schema).values[0, 0] == 20_000
    with pytest.raises(InputError, match="is in 美元"):
        load_table(saved(["9美元"]), schema=schema)


def test_a_table_may_have_units_in_every_cell(tmp_path):
    (tmp_path / "t.csv").write_text("mass,price\n12 kg,35元\n9 kg,20元\n14 kg,41元\n", "utf-8")
    table = read_table(tmp_path / "t.csv")
    assert table.columns == ("mass", "price")
    assert_array_equal(table.values, [[12, 35], [9, 20], [14, 41]])


@pytest.mark.parametrize("name", ["a", "时间"])
@pytest.mark.parametrize(
    ("spelling", "expected"),
    [
        ("202401130{}", "2024-01-13T03"),
        ("199501130{}", "1995-01-13T03"),
        ("202401130{}30", "2024-01-13T03:30"),
        ("2024年1月13日 0{}时", "2024-01-13T03"),
        ("2010Q{}", "2010-07-01"),
        ("Q{} 2010", "2010-07-01"),
        ("2010年第{}季度", "2010-07-01"),
    ],
)
def test_hours_and_quarters_are_times(saved, name, spelling, expected):
    table = read_table(saved([spelling.format(i) for i in (1, 2, 3, 4)], name))
    assert table.times[2] == np.datetime64(expected)
