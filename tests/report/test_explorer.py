import json
import re

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import load_wine

import eigenlens as el
from tests.browser import PHONE, chromium, visit  # noqa: F401

MARKUP = "</script><img src=x onerror=alert(1)> {count}"
WINE = load_wine()
GRAPES = np.array(["barolo", MARKUP, "葡萄"])[WINE.target]


@pytest.fixture(scope="module")
def wines():
    frame = pl.DataFrame(WINE.data, schema=WINE.feature_names, orient="row")
    names = np.array([f"Cask {i}" for i in range(len(frame))])
    return el.analyze(frame.with_columns(name=names, grape=GRAPES), 4, id="name")


@pytest.fixture(scope="module")
def report(wines, tmp_path_factory):
    wines.to_html(path := tmp_path_factory.mktemp("explorer") / "report.html")
    return path


def held(page):
    explorer = page[page.index('<div id="explorer">') :]
    return json.loads(re.search(r"<script[^>]*>(.*?)</script>", explorer)[1])


def values(column):
    return np.array(column["values"], float) * 10.0 ** column["power"]


def listed(page):
    lines = page.locator(".contrasts tbody tr").all()
    return [line.locator("td").all_inner_texts() for line in lines]


def assert_contrasts(page, chosen):
    inside, outside = WINE.data[chosen].mean(axis=0), WINE.data[~chosen].mean(axis=0)
    differences = (inside - outside) / WINE.data.std(axis=0, ddof=1)
    lines = [line for line in listed(page) if line[0] in WINE.feature_names][:5]
    top = np.argsort(-np.abs(differences))[:5]
    assert [line[0] for line in lines] == [WINE.feature_names[j] for j in top]
    shown = np.array([[float(cell.replace(",", "")) for cell in line[1:]] for line in lines])
    expected = np.column_stack([inside, outside, differences])[top]
    np.testing.assert_allclose(shown, expected, rtol=2e-3, atol=0.006)


def picture(page):
    canvas = page.locator(".map > canvas")
    canvas.scroll_into_view_if_needed()
    return canvas.bounding_box()


def at(box, across, down):
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def test_a_group_in_the_key_shows_what_sets_it_apart(visit, report):  # noqa: F811
    seen = visit(report)
    seen.page.locator(".key button", has_text=MARKUP).click()
    assert seen.page.inner_text("#explorer h3") == "Rows selected: 71 of 178"
    assert_contrasts(seen.page, WINE.target == 1)
    assert (seen.errors, seen.requests, seen.page.locator("img").count()) == ([], [], 0)


@pytest.mark.parametrize(
    ("text", "title"),
    [("cask 12", "Cask 12"), ("12", "Cask 12"), ("sk 17", "9 of 178"), ("vat", "No row here")],
)
def test_search_prefers_a_whole_name(visit, report, text, title):  # noqa: F811
    page = visit(report).page
    page.get_by_label("Find a row").fill(text)
    assert title in page.inner_text("#explorer h3")


def test_any_two_components_and_any_colour(visit, report, wines):  # noqa: F811
    page = visit(report).page
    page.select_option("[name=across]", index=3)
    page.select_option("[name=up]", index=2)
    page.select_option("[name=colour]", label="proline")
    row = wines.scores["PC4"].arg_max()
    third = wines.scores["PC3"]
    height = (0.06 + (third.max() - third[row]) / (third.max() - third.min())) / 1.12
    box = picture(page)
    page.mouse.move(box["x"] + box["width"] - 42, box["y"] + 8 + height * (box["height"] - 48))
    assert page.inner_text("#tip") == f"Cask {row}\n{WINE.data[row, 12]:,.0f}"
    page.mouse.down()
    page.mouse.up()
    assert_contrasts(page, np.arange(178) == row)


def test_a_finger_draws_around_rows_and_taps_one(chromium, report, wines):  # noqa: F811
    size = dict(zip(("width", "height"), PHONE, strict=True))
    with chromium.new_context(viewport=size, has_touch=True, is_mobile=True) as phone:
        page = phone.new_page()
        page.goto(report.as_uri())
        page.get_by_role("button", name="Draw around rows").tap()
        box, touch = picture(page), phone.new_cdp_session(page)
        corners = [(0.6, 0.01), (0.99, 0.01), (0.99, 0.95), (0.6, 0.95)]
        for i, corner in enumerate(corners):
            x, y = at(box, *corner)
            event = {"type": "touchMove" if i else "touchStart", "touchPoints": [{"x": x, "y": y}]}
            touch.send("Input.dispatchTouchEvent", event)
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        page.locator(".contrasts").wait_for()
        count = int(re.search(r"\d+", page.inner_text("#explorer h3"))[0])
        assert 40 < count < 100
        assert_contrasts(page, wines.scores["PC1"].rank(descending=True).to_numpy() <= count)
        page.get_by_role("button", name="Zoom to the selection").tap()
        page.touchscreen.tap(*at(picture(page), 0.5, 0.5))
        assert page.inner_text("#explorer h3").startswith("Cask")


@pytest.mark.parametrize("method", ["mixed", "kernel", "lda"])
def test_other_methods_have_it_too(visit, tmp_path, method):  # noqa: F811
    frame = pl.DataFrame(WINE.data[:, :5], orient="row").with_columns(grape=GRAPES)
    options = {"target": "grape", "n_components": 1} if method == "lda" else {}
    el.analyze(frame, method=method, **options).to_html(path := tmp_path / "report.html")
    seen = visit(path)
    seen.page.select_option("[name=colour]", index=0)
    seen.page.get_by_label("Find a row").fill("row 178")
    assert ["grape = 葡萄", "100%", "26.6%"] in [line[:3] for line in listed(seen.page)]
    assert seen.errors == []


def test_a_wild_row_does_not_shrink_the_others_to_a_dot(visit, tmp_path):  # noqa: F811
    rows = WINE.data[:, :4].copy()
    rows[7] *= 1000
    el.analyze(rows, 2, method="robust").to_html(path := tmp_path / "report.html")
    page = visit(path).page
    assert page.inner_text(".beyond") == "Rows beyond the edges: 1"
    page.get_by_label("Find a row").fill("row 8")
    assert page.inner_text(".beyond") == ""


def test_values_keep_their_digits_whatever_their_size():
    rows = np.random.default_rng(0).standard_normal((40, 4)) * [1e-9, 1, 1e12, 1] + [0, 1e8, 0, 0]
    rows[3, 3], rows[4, 3] = 1e7, np.nan
    columns = held(el.analyze(rows, 2).to_html())["columns"][-4:]
    for column, original, spread in zip(columns, rows.T, [1e-9, 1, 1e12, 1], strict=True):
        np.testing.assert_allclose(values(column), original, rtol=0, atol=1e-3 * spread)


def test_a_long_table_makes_a_small_page_that_keeps_its_outlier():
    rows = np.random.default_rng(1).standard_normal((15_000, 30))
    rows[12_345] += 20
    page = el.analyze(rows, 3).to_html()
    assert len(page) < 1_800_000
    assert "row 12,346" in held(page)["names"]
    assert f"It has {len(held(page)['names']):,} of the 15,000 rows" in page


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_wide_table_keeps_the_variables_that_matter(monkeypatch, container):
    monkeypatch.setattr("eigenlens.report.explorer.MAX_CELLS", 1000)
    rng = np.random.default_rng(2)
    rows = rng.standard_normal((80, 150))
    rows[:, -20:] += 3 * rng.standard_normal((80, 1))
    result = el.analyze(container(rows), 2)
    names = [column["name"] for column in held(result.to_html())["columns"]]
    assert names[-20:] == result.labels[-20:]
    assert "the 100 of 150 variables" in result.to_html()


def patients():
    rng, n = np.random.default_rng(0), 200
    ward = rng.choice(["east", "west"], n)
    cells = rng.standard_normal((n, 1)) * [3, 2, 1, 2, 3] + rng.standard_normal((n, 5)) + 500
    cells[7, 2] = 987.25
    return pl.DataFrame(cells, list("abcde"), orient="row").with_columns(
        name=np.array([f"Patient {i}" for i in range(n)]),
        passport=np.array([f"PASS{i:05}" for i in range(n)]),
        remark=np.array([f"REMARK on visit number {i // 3} this year" for i in range(n)]),
        diagnosis=np.where(cells[:, 0] > 500, "SECRET-ILL", "SECRET-WELL"),
        salary=cells[:, 0] * 100,
        age=cells[:, 1] - 450,
        ward=ward,
    )


@pytest.mark.parametrize("method", ["pca", "mixed"])
def test_columns_that_were_excluded_or_set_aside_stay_out_of_the_page(method):
    options = {"exclude": "diagnosis,salary", "supplementary": "age", "id": "name"}
    frame = patients().drop([] if method == "pca" else "remark")
    page = el.analyze(frame, method=method, cluster=2, rank=method == "pca", **options).to_html()
    assert not re.search("SECRET|PASS0|REMARK", page)
    names = {column["name"] for column in held(page)["columns"]} - {"T2", "SPE", "outside"}
    names -= {"cluster", "composite", "rank"}
    assert names == {*"abcde", "age", "ward"}


def test_columns_that_were_not_selected_stay_out_of_the_explorer():
    page = el.analyze(patients().drop("diagnosis", "ward"), columns="a,b,c,d,e").to_html()
    assert not {"salary", "age"} & {column["name"] for column in held(page)["columns"]}


@pytest.mark.parametrize("method", ["pca", "robust", "pursuit"])
def test_a_report_without_values_quotes_no_cell(method):
    result = el.analyze(patients(), method=method, columns="a,b,c,d,e", id="name")
    assert "987.2" in result.to_html()
    page = result.to_html(values=False)
    assert "Patient 7" in page
    assert not re.search(
        r"987[.,<]|application/json\">", re.sub("<svg.*?</svg>", "", page, flags=re.S)
    )
    assert "987.2" in result.summary() or method == "pursuit"
