"""Tables as analysts lay them out by hand: yearbooks, panels and questionnaires."""

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import eigenlens as el

CITIES = [f"城{chr(0x4E00 + i)}" for i in range(12)]
VALUES = np.random.default_rng(0).normal(50, 5, (12, 3)).round(2)
FRAME = pl.DataFrame(VALUES, schema=["a", "b", "c"])


def test_a_name_goes_before_a_row_counter_unless_the_counter_is_asked_for():
    frame = pl.DataFrame({"序号": range(1, 13), "城市": CITIES}).hstack(FRAME)
    assert el.read_table(frame).row_names == CITIES
    assert el.read_table(frame, id="序号").row_names[:2] == ["1", "2"]
    remarks = frame.with_columns(pl.col("城市") + "。" * 80)
    assert el.read_table(remarks).row_names[:2] == ["1", "2"]


@pytest.mark.parametrize("margin", [0, 2])
def test_a_merged_region_names_each_of_its_years(tmp_path, margin):
    with xlsxwriter.Workbook(path := tmp_path / "panel.xlsx") as book:
        book.add_worksheet("notes").merge_range(1, 0, 9, 0, "nothing")
        sheet = book.add_worksheet("data")
        sheet.write_row(margin, margin, ["地区", "年份", "a", "b", "c"])
        for i, row in enumerate(VALUES):
            sheet.write_row(margin + 1 + i, margin + 1, [2020 + i % 3, *row])
        for i in range(4):
            sheet.merge_range(margin + 1 + 3 * i, margin, margin + 3 + 3 * i, margin, CITIES[i])
    table = el.read_table(path)
    assert table.row_names == [
        f"{city} {year}" for city in CITIES[:4] for year in range(2020, 2023)
    ]
    np.testing.assert_array_equal(table.values, VALUES)


def test_the_last_subtotal_is_left_out_even_if_it_is_the_smallest(tmp_path):
    lines = ["地区,a,b,c"]
    for group in (range(5), range(5, 9), range(9, 12)):
        rows = [*((CITIES[i], *VALUES[i]) for i in group), ("小计", *VALUES[group].sum(axis=0))]
        lines += [",".join(map(str, row)) for row in rows]
    (path := tmp_path / "groups.csv").write_text("\n".join(lines), encoding="utf-8")
    assert el.read_table(path).row_names == CITIES


@pytest.mark.parametrize("code", [-3, -2, -1, 9])
def test_a_code_just_off_the_scale_is_missing_and_an_answer_on_it_is_not(code):
    rng = np.random.default_rng(0)
    for low, high, n_missing in [(1, 5, 12), (1, 7, 12), (-3, 3, 0), (1, 9, 0), (0, 5, 0)]:
        answers = rng.integers(low, high + 1, (80, 6))
        answers[:2] = code
        assert el.read_table(pl.DataFrame(answers, list("uvwxyz"))).missing_cells == n_missing


def test_a_chinese_comma_separates_columns():
    frame = FRAME.rename({"c": "煤，气"})
    assert el.read_table(frame, columns="a，b").columns == ("a", "b")
    assert el.read_table(frame, columns="a,煤，气").columns == ("a", "煤，气")


def test_a_correlation_matrix_is_sent_to_a_command_that_works(run):
    matrix = np.corrcoef(np.random.default_rng(0).normal(size=(9, 5)), rowvar=False)
    names = list("vwxyz")
    pl.DataFrame({"": names}).hstack(pl.DataFrame(matrix, names)).write_csv("matrix.csv")
    assert "explain --covariance" in run("analyze", "matrix.csv").err
    worked = run("explain", "matrix.csv", "--covariance", "--json").json
    assert worked["eigenvalues"] == pytest.approx(np.linalg.eigvalsh(matrix)[::-1])


def test_wanted_columns_that_are_rows_lead_to_transpose(run):
    FRAME.write_csv("rows.csv")
    FRAME.transpose(include_header=True, column_names=CITIES).write_csv("turned.csv")
    assert run("fit", "rows.csv", "-o", "model.npz").status == 0
    assert "--transpose" in run("transform", "model.npz", "turned.csv").err
    assert "--transpose" in run("analyze", "turned.csv", "--target", "b").err


@pytest.mark.parametrize(
    ("label", "summary"), [("江苏省", np.sum), ("全省", np.median), ("全国平均", np.mean)]
)
def test_the_whole_that_heads_its_parts_is_left_out(tmp_path, label, summary):
    rows = np.vstack([summary(VALUES, axis=0), VALUES])
    frame = pl.DataFrame({"地区": [label, *CITIES]}).hstack(pl.DataFrame(rows, FRAME.columns))
    frame.write_csv(path := tmp_path / "yearbook.csv")
    assert el.read_table(path).row_names == CITIES


def test_answers_in_words_may_have_codes_for_no_answer(tmp_path):
    codes = np.random.default_rng(0).integers(1, 6, (40, 4)).astype(float)
    words = np.array(["", "非常不同意", "不同意", "一般", "同意", "非常同意"])[codes.astype(int)]
    words[0, :3], codes[0, :3] = ["99", "-3", "999"], np.nan
    pl.DataFrame(words, list("wxyz")).write_csv(path := tmp_path / "answers.csv")
    np.testing.assert_array_equal(el.read_table(path).values, codes)
