"""With Chinese names in the data and `--lang zh`, no English is left in what a command gives."""

import numpy as np
import polars as pl
import pytest
from openpyxl import load_workbook

from tests.chinese import english_in

NAMES = ["温度", "压力", "流量", "液位", "转速", "电流", "振动", "功率"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("数据"), np.random.default_rng(0)
    mixing = rng.normal(size=(3, 8))

    def rows(n, minutes=10):
        values = 50 + rng.normal(size=(n, 3)) @ mixing + rng.normal(0, 0.3, (n, 8))
        times = np.datetime64("2026-01-20", "ms") + np.arange(n) * np.timedelta64(minutes, "m")
        return values, pl.Series("时间", times)

    def write(name, values, *others):
        pl.DataFrame(values, schema=NAMES).with_columns(*others).write_csv(folder / f"{name}.csv")

    values, days = rows(120, minutes=1440)
    grade = pl.Series("等级", np.where(values[:, 0] > 50, "优", "良"))
    write("survey", np.clip(np.round((values - 50) / values.std(axis=0) + 3), 1, 5))
    values[:3, 1] += 15
    write("whole", values, grade)
    write("tiny", values[:5])
    values[20:26, 2] = np.nan
    write("table", values, days, grade, pl.Series("地区", [f"地区{i}" for i in range(120)]))
    write("normal", *rows(1500))
    values, times = rows(3000)
    values[1000:1600, 0] += 4
    values[2200:2400, 3], values[2600:2700, 5] = values[2200, 3], np.nan
    write("history", values, times)
    (folder / "faults.csv").write_text("start,end\n2026-01-26 22:00,2026-01-31 03:00\n")
    return folder


METHODS = ["robust", "pursuit", "kernel", "probabilistic", "sparse", "svd", "mixed", "tsne"]
JOBS = [
    "analyze table.csv --cluster --rotate varimax --supplementary 功率 --xlsx",
    "analyze table.csv --rank --reverse 振动 --preprocess log",
    "analyze whole.csv --target 等级 --model linear --cluster dbscan",
    "analyze whole.csv --target 功率 --model pls",
    "analyze survey.csv --method factor --rotate oblimin --correlation polychoric --xlsx",
    "analyze whole.csv --method lda --target 等级",
    "analyze whole.csv --method cca --view 温度,压力,流量 --view 液位,转速,电流",
    "analyze whole.csv --method multiview --view 温度,压力,流量 --view 液位,转速,电流",
    *(f"analyze whole.csv --method {method}" for method in METHODS),
    "fit table.csv -o m.npz; check m.npz table.csv; export m.npz -o m.json",
    "explain tiny.csv; compress whole.csv -o c.npz; features normal.csv --window 32 -o f.csv",
    "forecast normal.csv --horizon 3 -o 结果",
    "monitor review history.csv",
    "monitor fit normal.csv -o m.npz; monitor run m.npz history.csv --faults faults.csv -o 结果",
    "monitor fit normal.csv --method classic -o m.npz; monitor run m.npz history.csv -o 结果",
]


def words_of(path):
    if path.suffix == ".html":
        page = path.read_text(encoding="utf-8")
        assert '<html lang="zh">' in page
        return english_in(page, page=True)
    book = load_workbook(path)
    cells = [cell for sheet in book for row in sheet.values for cell in row if type(cell) is str]
    return english_in("\n".join([*book.sheetnames, *cells]))


@pytest.mark.parametrize("job", JOBS, ids=range(len(JOBS)))
def test_no_english_is_left(job, files, run, tmp_path):
    left = {}
    for command in job.split("; "):
        words = [files / word if (files / word).exists() else word for word in command.split()]
        status, out, err = run(*words, "--lang", "zh")
        assert status in (0, 1), err  # a checklist may fail
        left[command] = english_in((out + err).replace(str(files), ""))
    for path in [*tmp_path.rglob("*.html"), *tmp_path.rglob("*.xlsx")]:
        left[path.name] = words_of(path)
    assert {place: words for place, words in left.items() if words} == {}


def without_sentences(node):
    if isinstance(node, dict):
        return {key: without_sentences(value) for key, value in node.items()}
    if isinstance(node, list):
        return [without_sentences(value) for value in node]
    return None if isinstance(node, str) else node


def test_keys_numbers_and_tables_are_the_same_in_both_languages(files, run, tmp_path):
    job = ["analyze", files / "table.csv", "--rank", "--cluster", "2", "--json"]
    english, chinese = (run(*job, "-o", lang, "--lang", lang).json for lang in ("en", "zh"))
    assert english != chinese
    assert without_sentences(english) == without_sentences(chinese)
    for name in ("scores.csv", "loadings.csv"):
        assert (tmp_path / "en" / name).read_bytes() == (tmp_path / "zh" / name).read_bytes()
