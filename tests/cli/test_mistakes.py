"""The usual slips on a command line are answered with what was meant."""

from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def table(run):
    waves = np.sin(np.arange(200)[:, None] / [5, 9]) @ [[1, 1, 0, 2], [0, 1, 1, -1]]
    rows = waves + np.random.default_rng(0).normal(0, 0.1, waves.shape)
    for name in ("a.csv", "pump export.csv"):
        np.savetxt(name, rows, delimiter=",", header="a,b,c,d", comments="")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("serve m.npz", "did you mean `eigenlens monitor serve`?"),
        ("analyse a.csv", "did you mean `eigenlens analyze`?"),
        ("monitr fit", "did you mean `eigenlens monitor`?"),
        ("a.csv", "a command comes before the file a.csv; choose one of demo, analyze"),
        ("analyze", "FILE... is missing. The table"),
        ("fit a.csv", "-o MODEL is missing. The model file to write."),
        ("fit a.csv --target d", "--target is an option of `analyze`, `check`, and not of `fit`"),
        ("analyze a.csv -rank", "no option -rank; did you mean --rank?"),
        ("analyze a.csv —rank", "no option —rank; did you mean --rank?"),
        ("analyze a.csv --clustr=3", "no option --clustr; did you mean --cluster?"),
        ("analyze a.csv --rotate", "--rotate needs a value. varimax"),
        ("analyze a.csv --rank=1", "--rank takes no value"),
        ("analyze a.csv --lags x", "--lags takes a whole number; got 'x'"),
        ("analyze a.csv --cutoff 0,3", "--cutoff takes a number; got '0,3'"),
        ("fit a.csv -o m --workers 0", "--workers takes a whole number from 1; got '0'"),
        ("demo --port 70000", "--port takes a whole number from 0 to 65535; got '70000'"),
        ("demo wine", "the demos are iris, plant and live"),
        ("monitor restore m.npz last", "[VERSION] takes a whole number; got 'last'"),
        ("monitor serve m.npz --tags t.csv", "--tags takes a file that can be read; got 't.csv'"),
        ("export m.npz b.npz -o m.json", "too many arguments: b.npz"),
        ("analyze pump export.csv", 'pump: no such file; did you mean "pump export.csv"?'),
        ("analyze a.cvs", "did you mean a.csv?"),
        ("analyze a.csv --exclude b c", "c: no such file. If it belongs to --exclude"),
        ("monitor run a.csv m.npz", "name the saved .npz file first"),
        ("monitor review a.csv -o r.xlsx", "-o takes a folder"),
        ("forecast a.csv -o f.csv", "-o takes a folder"),
    ],
)
def test_a_slip_is_named(run, table, line, said):
    status, _, err = run(*line.split())
    assert (status, said in err) == (2, True), err


def test_a_saved_forecaster_is_named_first_or_by_its_folder(run, table):
    fitted = run("forecast", "a.csv", "--lags", 7, "--model", "Ridge", "-o", "out", "--json").json
    assert fitted["window"] == 7
    written = Path("out/forecast.csv").read_bytes()
    for i, model in enumerate(["out/model.npz", "out", "--load=out/model.npz"]):
        status, _, err = run("forecast", model, "a.csv", "--horizon", 3, "-o", i)
        assert (status, "these have no effect: --horizon." in err) == (0, True)
        assert Path(f"{i}/forecast.csv").read_bytes() == written


@pytest.mark.parametrize("command", ["fit", "monitor fit"])
def test_a_fit_replaces_only_a_model_that_it_can_open(run, table, command, monkeypatch):
    def fit(output):
        return run(*command.split(), "a.csv", "-o", output)

    assert [fit("m.npz").status, fit("m.npz").status] == [0, 0]
    Path("cut.npz").write_bytes(Path("m.npz").read_bytes()[:-50])
    with monkeypatch.context() as later:
        later.setattr("eigenlens.persist.file.FORMAT_VERSION", 99)
        assert fit("newer.npz").status == 0
    for name in ("pump export.csv", "cut.npz", "newer.npz"):
        before = Path(name).read_bytes()
        assert "is not replaced" in fit(name).err
        assert Path(name).read_bytes() == before


def test_a_yearbooks_sheet_is_ranked_without_its_average_or_its_units(run):
    from xlsxwriter import Workbook

    values = np.random.default_rng(0).normal(10, 1, (12, 3))
    rows = [[i + 1, "江苏", f"城{chr(0x4E00 + i)}", *row] for i, row in enumerate(values)]
    below = [["", "", "平均", *values.mean(axis=0)], ["注：模拟数据"]]
    with Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        names = ["序号", "省份", "城市", "产值（亿元）", "床位 (张)", "失业率（%）"]
        for i, row in enumerate([["表 1"], names, *rows, *below]):
            sheet.write_row(i, 0, row)
    for name, reverse in (("short", "失业率，床位"), ("whole", ",".join(names[-2:]))):
        assert run("analyze", "a.xlsx", "--rank", "--reverse", reverse, "-o", name).status == 0
    scores = Path("short/scores.csv").read_bytes()
    assert (len(scores.splitlines()), scores) == (13, Path("whole/scores.csv").read_bytes())
