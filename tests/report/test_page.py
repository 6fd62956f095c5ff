import re

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_iris

import eigenlens as el
from tests.browser import PHONE, chromium, visit  # noqa: F401

HOSTILE = ["<script>alert(1)</script>", "$x$", "反应器温度", '"><img src=x onerror=alert(1)>']
TABLES = [
    "beer_nir.csv",
    "air_quality_uci.csv",
    "china_provinces_gbk.csv",
    "wafer_secom_slice.csv",
    "refinery_szorb.xlsx",
]


@pytest.fixture(scope="module")
def flowers():
    iris = load_iris()
    frame = pl.DataFrame(iris.data, schema=HOSTILE, orient="row")
    names = [f"</script><b>花 {i}" for i in range(150)]
    frame = frame.with_columns(name=np.array(names), kind=iris.target_names[iris.target])
    return el.analyze(frame, id="name", names={"PC1": "<i>size</i>"}, rotate="promax")


@pytest.fixture(scope="module")
def report(flowers, tmp_path_factory):
    flowers.to_html(path := tmp_path_factory.mktemp("report") / "report.html")
    return path


def assert_sound(seen):
    assert (seen.errors, seen.requests, seen.overflows) == ([], [], False)
    assert not re.search(r"\b(nan|None(?! [a-z])|inf)\b", seen.page.text_content("main"))


def test_the_report_is_offline_and_shows_names_as_text(visit, report):  # noqa: F811
    seen = visit(report)
    assert_sound(seen)
    text = seen.page.inner_text("main")
    assert all(name in text for name in [*HOSTILE, "<i>size</i>"])
    assert seen.page.locator("main img, main b, main script:not([type])").count() == 0
    assert "反应器温度" in seen.page.locator("svg text").all_text_contents()


def test_findings_come_first_and_lead_to_their_evidence(visit, report):  # noqa: F811
    page = visit(report).page
    first = page.locator("main > :first-child .finding").first
    assert first.inner_text().startswith("2 components hold 95.8% of the variance in 4 columns.")
    first.get_by_role("link").click()
    assert page.inner_text(":target h2") == "How many components"


def test_hovering_over_a_drawn_point_names_its_row(visit, report, flowers):  # noqa: F811
    page = visit(report).page
    figure = page.locator("figure", has=page.get_by_role("heading", name="Scores", exact=True))
    figure.scroll_into_view_if_needed()
    boxes = figure.locator("use").evaluate_all(
        "marks => marks.map(mark => mark.getBoundingClientRect().toJSON())"
    )
    dots = sorted((b for b in boxes if b["width"] > 4 < b["height"]), key=lambda b: b["y"])
    page.mouse.move(dots[-1]["x"] + dots[-1]["width"] / 2, dots[-1]["y"] + dots[-1]["height"] / 2)
    lowest = flowers.scores.sort("PC2").row(0, named=True)
    assert page.inner_text("#tip") == f"{lowest['name']}\n{lowest['kind']}"
    page.mouse.move(1, 1)
    assert page.is_hidden("#tip")


def test_it_fits_a_phone_and_unfolds_in_print(visit, report):  # noqa: F811
    seen = visit(report, PHONE)
    page = seen.page
    assert page.locator("details[open]").count() == 0
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("details:not([open])").count() == 0
    assert_sound(seen)
    page.emulate_media(media="print")
    assert page.is_hidden("nav")


def test_a_notebook_shows_the_report_in_a_frame_of_its_own(visit, flowers, tmp_path):  # noqa: F811
    notebook = tmp_path / "notebook.html"
    notebook.write_text(f"<meta charset=utf-8><h1>Notes</h1>{flowers._repr_html_()}", "utf-8")
    seen = visit(notebook)
    assert HOSTILE[0] in seen.page.frame_locator("iframe").locator("main").inner_text()
    assert seen.page.locator("h1").count() == 1
    assert (seen.errors, seen.requests) == ([], [])


def test_the_same_table_gives_the_same_page():
    rows = np.random.default_rng(0).standard_normal((15, 3))
    assert el.analyze(rows).to_html() == el.analyze(rows).to_html()


@pytest.mark.parametrize("name", TABLES)
def test_reports_of_real_tables(visit, shared, tmp_path, name):  # noqa: F811
    el.analyze(shared / "data" / "tables" / name).to_html(path := tmp_path / "report.html")
    assert path.stat().st_size < 2_000_000
    assert_sound(visit(path, PHONE))
