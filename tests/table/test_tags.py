import pytest

from eigenlens import InputError
from eigenlens.persist.model import Tag
from eigenlens.table.schema import Column, Schema
from eigenlens.table.tags import read_tags, table_tags


@pytest.fixture
def tags(tmp_path):
    path = tmp_path / "tags.csv"
    path.write_text("Tag;Unit;Description\nTI1;°C;反应温度\nFI2;;Feed, total\n", encoding="utf-8")
    return path


def test_by_name(tags):
    assert read_tags(tags, ["other", "ti1"]) == {"ti1": Tag("反应温度", "°C")}


@pytest.mark.parametrize("above", ["Tag list;;\n;;\n", "sep=;\n", "# Exported\n# Line 1\n"])
def test_rows_above_the_header_are_passed_over(tags, above):
    tags.write_text(above + tags.read_text(encoding="utf-8"), encoding="utf-8")
    assert read_tags(tags, ["TI1"]) == {"TI1": Tag("反应温度", "°C")}


def test_spaces_and_numbers_in_descriptions_are_no_separator(tags):
    tags.write_text("column,description\nTI1,pump 1 inlet\nTI2,pump 2 inlet\n")
    assert read_tags(tags, ["TI2"]) == {"TI2": Tag("pump 2 inlet")}


def test_by_position_only_for_a_table_without_names(tags):
    assert read_tags(tags, ["x1", "x2"])["x2"] == Tag("Feed, total")
    for columns in (["a", "b"], ["x1", "x2", "x3"]):
        with pytest.raises(InputError, match="none of its 2 names"):
            read_tags(tags, columns)


def test_a_row_of_units_fills_in_what_the_list_lacks(tags):
    found = table_tags(Schema((Column("TI1", unit="K"), Column("FI2", unit="t/h"))), tags)
    assert [tag.unit for tag in found.values()] == ["°C", "t/h"]


@pytest.mark.parametrize(
    ("sep", "cell", "least"),
    [(",", '"1,500"', 1500), (";", "1.250,5", 1250.5), (";", "0,25", 0.25), (",", "n/a", 0)],
)
def test_a_least_deviation_is_spelled_as_any_number(tags, sep, cell, least):
    tags.write_text(f"tag{sep}Min. deviation\nTI1{sep}{cell}\n")
    assert read_tags(tags, ["TI1"])["TI1"].least_deviation == least


def test_a_first_row_of_words_is_no_part_of_the_header(tags):
    tags.write_text("tag,unit,deadband\nFI1,t/h,about 5\nTI2,K,0.5\nTI3,K,0.5\n")
    with pytest.raises(InputError, match="'FI1' has '' and 'about 5'"):
        read_tags(tags, ["FI1", "TI2"])


@pytest.mark.parametrize(
    "header", ["序号,位号,测点描述,工程单位", "No.,Tag No.,Tag Description,Eng. Units"]
)
def test_a_numbered_list_with_decomposed_accents(tags, header):
    tags.write_text(f"{header}\n1,de\u0301bit,Feed,t/h\n2,TI2,Inlet,K\n", encoding="utf-8")
    assert read_tags(tags, ["d\xe9bit"]) == {"d\xe9bit": Tag("Feed", "t/h")}


def test_a_separator_in_a_description_loses_no_tag(tags):
    tags.write_text("tag,description,unit\nTI1,Inlet,K\nFI2,Feed, total,t/h\nTI3,Outlet,K\n")
    with pytest.raises(InputError, match="'FI2,Feed,total,t/h' has more cells"):
        read_tags(tags, ["TI1", "FI2"])
