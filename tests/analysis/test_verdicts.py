"""Findings that an expert would sign: each is right, none contradicts another, all advice runs."""

import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import binom
from sklearn.datasets import make_circles

import eigenlens as el
from tests.planted import low_rank

CONTRADICTIONS = [
    ("as chance allows|No row is unusual", "Leaving out|Try robust|outliers turn|form a group"),
    ("own rows hardly move", "(?<!plain PCA: )Leaving out"),
    ("form a group", "robust (PCA|method)"),
    ("little to summarise", "suits plain PCA"),
    ("is the recommended", "Keep more|Keep the first|keep fewer|The discarded|number is"),
    ("passes the deployment", "not ready"),
    ("Kernel PCA helps", "Plain PCA may be enough"),
    ("suits plain PCA|may be enough", "Try "),
    ("is not predicted reliably better than by guessing", "best cross-validated|, the best"),
    ("and not errors|is not low for this table", "This table suits"),
    ("[Oo]n unseen rows", "The model is not ready|The model passes"),
    ("is predicted with(?!.*missed this)", "No number of (them|components)"),
]
METHODS = ["robust", "pursuit", "kernel", "factor", "sparse", "probabilistic"]
SUGGESTED = re.compile(
    r"(?:--exclude-rows|--exclude|--where|--supplementary|--method|--preprocess|-k)"
    r' (?:"[^"]*"|[^\s).;]+)|--cluster|--no-scale(?=\.)'
)


def said(result):
    return " ".join(map(str, result.findings))


def random_table(seed):
    """Low rank plus noise, with some of the troubles that real tables have."""
    rng = np.random.default_rng(seed)
    n, p = int(rng.choice([25, 80, 300])), int(rng.choice([3, 7, 20]))
    rows = low_rank(n, p, int(rng.integers(1, 3)), rng.choice([0.2, 1, 30]), seed)
    wild, group, skewed, gaps, total, labelled = rng.random(6) < 0.35
    if wild:
        rows[:2] += 12 * rows.std(axis=0) * rng.choice([-1, 1], (2, p))
    if group:
        rows[-n // 10 :] += 9 * rows.std(axis=0) * rng.choice([-1, 1], p)
    if skewed:
        rows = np.exp(rows / rows.std(axis=0))
    if total:
        rows = np.column_stack([rows, rows.sum(axis=1)])
    if gaps:
        rows[rng.random(rows.shape) < 0.06] = np.nan
    labels = {f"kind{i}": rng.choice(list("abc"), n) for i in range(4 * labelled)}
    return pl.DataFrame(rows, nan_to_null=True).with_columns(**labels)


def with_target(table, seed):
    """A quantity or two classes, which follow a column plainly, barely or not at all."""
    rng = np.random.default_rng(seed)
    first = table[:, 0].fill_null(strategy="mean").rank().to_numpy() / len(table)
    y = first + rng.choice([0.05, 0.4, 30]) * rng.standard_normal(len(table))
    return table.with_columns(y=np.where(y > np.median(y), "high", "low") if seed % 2 else y)


def assert_sound(run, path, *options):
    outcome = run("analyze", path, *options, "-o", "out", "--json")
    assert outcome.status == 0, outcome.err
    result = outcome.json
    items = result["checklist"]["items"]
    checked = (f"{i['measured']} {i['action']}" for i in items[:6])
    text = " ".join([*result["findings"], result["choice"]["reason"], *checked])
    whole = f"{text} {items[6]['measured']} {items[6]['action']}"
    assert result["n_components"] == result["choice"]["k"]
    for one, other in CONTRADICTIONS:
        assert not (re.search(one, whole) and re.search(other, text)), whole
    commands = {one["command"] for one in result["advice"]["recommendations"]}
    for option in SUGGESTED.findall(text):
        commands.add(shlex.join(["eigenlens", "analyze", str(path), *options]) + f" {option}")
    for i, command in enumerate(sorted(commands)):
        if shlex.split(command)[2:] != [str(path), *options]:
            again = run(*shlex.split(command)[1:], "-o", f"out{i}", "--json")
            assert again.status == 0, (command, again.err)
    return whole


@pytest.fixture
def without_figures(monkeypatch):
    """Drawing the page takes most of a run's time, and holds no finding of its own."""
    monkeypatch.setattr(el.Analysis, "_page", "")


@pytest.mark.parametrize("seed", range(24))
def test_random_tables_get_consistent_findings_and_advice_that_runs(run, without_figures, seed):
    random_table(seed).write_csv("t.csv")
    assert_sound(run, "t.csv", *(["--no-scale"] if seed % 4 == 0 else []))


@pytest.mark.parametrize(("seed", "method"), [*enumerate(METHODS, start=100), (304, "robust")])
def test_so_do_other_methods(run, without_figures, seed, method):
    random_table(seed).write_csv("t.csv")
    assert_sound(run, "t.csv", "--method", method)


@pytest.mark.parametrize("seed", range(200, 206))
def test_so_do_targets_and_their_predictors(run, without_figures, seed):
    with_target(random_table(seed), seed).write_csv("t.csv")
    assert_sound(run, "t.csv", "--target", "y", "--model", "svm" if seed % 3 == 0 else "linear")


def test_so_does_robust_pca_of_skewed_columns(run, without_figures):
    rows = low_rank(400, 8, 2, 0.5)
    pl.DataFrame(np.exp(1.5 * rows / rows.std(axis=0))).write_csv("t.csv")
    found = assert_sound(run, "t.csv", "--method", "robust")
    assert "and not errors" in found
    assert re.search(r"Plain PCA would not suit this table\. In a plain PCA: [^°]*PC1", found)


def test_so_does_a_class_that_comes_in_one_spell(run, without_figures, shared):
    options = "--target", "anomaly", "--model", "linear", "--metric", "balanced_accuracy"
    found = assert_sound(run, shared / "data/skab/valve1/0.csv", *options)
    assert "runs from 0.500 to 1.000, too widely to be sure" in found
    assert "not the predictor of anomaly" in found


@pytest.mark.parametrize(
    "name",
    [
        "data/tables/china_provinces_gbk.csv",
        "data/tables/wholesale_customers.csv",
        "data/tables/ancient_glass.xlsx",
        "data/tables/beer_nir.csv",
        "data/tables/ldpe.csv",
        "data/tables/water_treatment.data",
        "data/skab/valve1/0.csv",
        "data/tep/d01_te.dat",
        "data/plants/turbofan/train.csv.gz",
        "data/quality/debutanizer.csv.gz",
        "reference/metabolite_missing.csv",
        "reference/hbk.csv",
        "reference/decathlon.csv",
        "reference/provinces_spending.csv",
    ],
)
def test_so_do_real_tables(run, without_figures, shared, name):
    assert_sound(run, shared / name)


def test_leaving_out_the_named_rows_mends_the_model(run, without_figures):
    rows = low_rank(1500, 8, 2, 0.3)
    rows[[4, 1203]] += 60 * np.array([[1, -1, 0, 0, 1, 0, 0, 0], [0, 1, 0, -1, 0, 1, 0, 0]])
    pl.DataFrame(rows).write_csv("t.csv")
    action = run("check", "t.csv", "--json").json["items"][6]["action"]
    option = shlex.split(SUGGESTED.search(action)[0])
    mended = run("check", "t.csv", *option, "--json").json
    assert (mended["passed"], "1,498 rows" in mended["subject"]) == (True, True)


def test_three_unusual_rows_of_31_are_more_than_chance(shared):
    result = el.analyze(shared / "data/tables/china_provinces_gbk.csv", 0.9)
    assert binom.sf(2, 31, 1 - 0.99**2) < 0.05
    assert "3 of 31 rows are unusual, where chance would give about 1." in said(result)
    assert len(set(re.findall(r"\d+°", f"{said(result)} {result.checklist}"))) == 1


def test_a_distinct_small_group_is_a_group_and_a_stuck_code_is_not():
    rows = low_rank(300, 8, 2, 0.5)
    shifted, coded = rows.copy(), rows.copy()
    shifted[:15] += 8 * rows.std(axis=0) * [1, -1, 1, 0, 0, 1, 0, -1]
    coded[:15, 3] = 777
    assert "15 rows form a group" in said(el.analyze(shifted))
    assert "robust" not in said(el.analyze(shifted))
    assert "group" not in said(el.analyze(coded))


def test_empty_sensors_fail_the_check_and_are_noted_by_transform(run):
    table = pl.DataFrame(low_rank(200, 5, 2, 0.3), schema=list("abcde"))
    table.write_csv("old.csv")
    table.with_columns(pl.lit(None).alias(name) for name in "bcde").write_csv("new.csv")
    run("fit", "old.csv", "-o", "m.npz")
    for arguments in (["m.npz", "new.csv"], ["old.csv", "--test", "new.csv"], ["new.csv"]):
        checked = run("check", *arguments)
        assert (checked.status, "4 of 5 columns have no value" in checked.out) == (1, True)
    scored = run("transform", "m.npz", "new.csv", "-o", "s.csv")
    assert "4 of 5 columns have no value" in scored.out + scored.err


def test_the_band_that_follows_the_target_is_named_and_drawn(shared):
    result = el.analyze(shared / "data/tables/beer_nir.csv", scale=False, target="Extract")
    assert "(r = -0.99 at 1320)" in said(result)
    assert "select" not in [one.method for one in result.advice.recommendations]
    (band,) = result.plot.target().axes[0].patches
    assert band.get_x() < 1320 < band.get_x() + band.get_width()


@pytest.mark.parametrize("target", [None, "left"])
def test_each_category_is_broken_down_by_cluster(target):
    rng = np.random.default_rng(0)
    side = np.repeat([0, 8], 200)
    left = np.where(rng.random(400) < 0.15 + side / 50, "yes", "no")
    table = pl.DataFrame(side[:, None] + rng.standard_normal((400, 3))).with_columns(left=left)
    result = el.analyze(table, cluster=2, target=target)
    shares = [f"{np.mean(left[result['cluster'].labels == i] == 'yes'):.0%}" for i in (0, 1)]
    assert re.search(rf"left = yes +\d+% +{shares[0]} +{shares[1]}", result.summary())
    assert ("By cluster, left = yes" in said(result)) == bool(target)


def test_robust_pca_gives_one_count_and_the_column_responsible():
    rows = low_rank(200, 8, 2, 0.2)
    rows[:12, 5] += np.linspace(-900, 1000, 12)
    result = el.analyze(rows, method="robust")
    count = int(result.scores["outlier"].sum())
    assert re.findall(r"(\d+) of 200 rows", result.to_html()) == [str(count)]
    assert "The furthest out is row 12: x6 is" in said(result)


@pytest.mark.parametrize("noise", [0, 0.02])
@pytest.mark.parametrize("scale", [True, False])
def test_pursuit_finds_the_rank_and_lists_the_cells(tmp_path, without_figures, noise, scale):
    rows = low_rank(200, 80, 3, noise)
    spikes = np.random.default_rng(1).random(rows.shape) < 0.03
    result = el.analyze(rows + 30 * spikes, method="pursuit", scale=scale)
    result.write(tmp_path)
    cells = pl.read_csv(tmp_path / "corrupted_cells.csv")
    assert result.n_components == result.to_dict()["pursuit"]["rank"] == 3
    assert set(cells["row", "column"].rows()) == {
        (i + 1, f"x{j + 1}") for i, j in np.argwhere(spikes).tolist()
    }


@pytest.mark.parametrize("factor", [0.3, 0.5])
def test_kernel_pca_helps_with_two_rings_and_not_with_one_cloud(factor):
    rings = make_circles(400, factor=factor, noise=0.05, random_state=0)[0]
    found = said(el.analyze(rings, method="kernel"))
    assert ("Kernel PCA helps" in found, "Plain PCA" in found) == (True, False)
    assert "helps" not in said(el.analyze(low_rank(400, 2, 2, 1.0), method="kernel"))


def test_a_label_that_few_rows_have_supports_no_claim(shared):
    for name in ("sparse_label_claim.csv", "logger_event_columns.csv"):
        result = el.analyze(shared / "data/cases" / name)
        assert not re.search("accounts for|FAMD", result.summary())
        assert not result.interpretation.categories


def test_missing_cells_are_those_of_the_analysed_columns(shared):
    result = el.analyze(shared / "data/cases/gap_share_over_100.csv")
    assert (result.to_dict()["missing_cells"], "missing" in result.origin.line) == (0, False)


def test_a_mixed_table_has_what_a_pca_has(tmp_path):
    rng = np.random.default_rng(0)
    rows = low_rank(150, 5, 1, 0.5)
    table = pl.DataFrame(rows).with_columns(
        size=np.where(rows[:, 0] > 0, "large", "small"),
        shop=rng.choice(list("abc"), 150),
        extra=rows[:, rows.std(axis=0).argmax()] + 0.1 * rng.standard_normal(150),
    )
    result = el.analyze(table, 2, method="mixed", supplementary="extra", test=table[:50])
    assert "The column extra follows PC1" in said(result)
    assert [item.status for item in result.checklist.items].count("pass") == 5
    for name in ("against_k", "arrows", "biplot", "outliers", "errors", "error_by_column"):
        assert getattr(result.plot, name)().axes
    result.write(tmp_path)
    assert el.check(table, Path(tmp_path, "model.npz")).passed


def test_lda_does_not_boast_of_the_classes_that_it_was_fitted_to():
    rng = np.random.default_rng(0)
    result = el.analyze(
        rng.standard_normal((90, 28)), method="lda", target=rng.choice(["a", "b"], 90)
    )
    assert "accounts for" not in said(result) + result.to_html()


def test_a_group_is_placed_in_time_and_hides_no_wilder_row():
    rows = low_rank(600, 8, 2, 0.3)
    rows[:, 0] += np.sin(np.arange(600) / 30)
    deviations = rows.std(axis=0)
    rows[200:220] += 6 * deviations * [1, -1, 1, 0, 0, 1, 0, -1]
    assert "Of all rows" not in said(el.analyze(rows))
    rows[400, 4] += 25 * deviations[4]
    times = np.datetime64("2026-03-01") + np.arange(600)
    found = said(el.analyze(pl.DataFrame(rows).with_columns(time=times)))
    assert "20 rows form a group" in found
    assert "from 2026-09-17 to 2026-10-06" in found
    assert "Of all rows, the furthest out is 2027-04-05: column_4" in found


def test_robust_pca_counts_the_rows_that_chance_cannot_explain():
    rows = low_rank(300, 8, 2, 0.3)
    assert "beyond 3 times" not in said(el.analyze(rows, method="robust"))
    rows[range(4), range(4)] += 40
    assert "4 lie beyond 3 times a cut-off" in said(el.analyze(rows, method="robust"))
