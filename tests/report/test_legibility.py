"""Nothing that a figure or a table shows is hidden, confused or dropped unsaid."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from sklearn.datasets import load_iris

import eigenlens as el
from eigenlens.report.grid import Grid
from eigenlens.report.page import Page, Section
from eigenlens.report.plots.cloud import Cloud, Colouring
from eigenlens.report.plots.figure import inline_svg
from eigenlens.report.plots.loadings import heat_map
from eigenlens.report.plots.scores import score_map, score_trend
from eigenlens.report.terminal import told_apart
from tests.browser import PHONE, chromium, visit  # noqa: F401

WORDS = st.sampled_from(["Enterprises in the ", "north", "south", " region", "温度", "1", "2", " "])
NAMES = st.lists(st.lists(WORDS, min_size=1, max_size=9).map("".join), max_size=12, unique=True)
HEADERS = ["Variable", *(f"Cluster {i}" for i in range(12))]


@given(NAMES, st.integers(12, 40))
def test_names_that_differ_still_differ_when_shortened(names, most):
    short = told_apart(names, most)
    assert len(set(short)) == len(names)
    assert all(cell_len(text) <= most for text in short)


def test_a_key_shows_where_long_names_differ():
    words = [f"Enterprises of the {side} coastal high-tech region" for side in ("east", "west")]
    cloud = Cloud(np.random.default_rng(0).standard_normal((20, 2)))
    key = score_map(cloud, Colouring("", np.array(words * 10))).axes[0].get_legend()
    east, west = (text.get_text() for text in key.get_texts())
    assert ("east" in east, "west" in west) == (True, True)


def test_twelve_clusters_are_each_named_and_look_different():
    cloud = Cloud(np.random.default_rng(0).standard_normal((120, 2)))
    key = score_map(cloud, Colouring("cluster", np.arange(120) % 12)).axes[0].get_legend()
    assert [text.get_text() for text in key.get_texts()] == [str(i) for i in range(12)]
    assert len({(mark.get_color(), mark.get_marker()) for mark in key.legend_handles}) == 12


def test_a_heat_map_says_what_it_leaves_out():
    cells = np.random.default_rng(0).standard_normal((15, 40))
    figure = heat_map(cells, [f"v{j}" for j in range(40)], [f"#{i}" for i in range(15)])
    assert figure.axes[0].get_xlabel() == "The leading 24 of 40 variables\nNot drawn: #12 to #14"


def test_a_spike_over_time_has_the_name_of_its_own_row():
    scores = np.random.default_rng(0).standard_normal((5000, 1))
    scores[[1203, 3001], 0] = 30, -30
    times = np.datetime64("2024-01-01T00") + np.arange(5000)
    named = inline_svg(score_trend(Cloud(scores, None, "a"), times), "")[1]
    top, *_, bottom = sorted(named, key=lambda point: point[1])
    assert (top[2], bottom[2]) == ("row 1,204", "row 3,002")


@pytest.mark.parametrize("scale", [True, False])
def test_eigenvalues_kaisers_line_and_contributions(scale):
    rows = load_iris().data
    values, vectors = np.linalg.eigh((np.corrcoef if scale else np.cov)(rows.T))
    plot = el.analyze(rows, 2, scale=scale).plot
    curve, _, kaiser = plot.eigenvalues().axes[0].lines
    assert curve.get_ydata() == pytest.approx(values[::-1])
    assert kaiser.get_ydata()[0] == pytest.approx(values.mean())
    bars = [bar.get_width() for bar in plot.contributions(2).axes[0].patches]
    assert bars == pytest.approx(sorted(vectors[:, -2] ** 2, reverse=True))


def test_a_distant_group_stays_on_the_map_of_another_method():
    rows = np.random.default_rng(0).standard_normal((200, 3))
    rows[:40] += 7
    assert "lie beyond the edges" not in el.analyze(rows, 2, method="probabilistic").to_html()


def test_clusters_and_loadings_use_descriptions():
    tags = {"TI1": "inlet heat", "TI2": "outlet heat", "FI3": "feed flow", "PI4": "top pressure"}
    result = el.analyze(pl.DataFrame(load_iris().data, schema=list(tags)), tags=tags, cluster=3)
    assert dict(result.loadings.select("column", "description").rows()) == tags
    assert "high feed flow" in result.summary()
    assert "FI3" not in result.summary()
    assert list(result.to_dict()["clusters"]["means"]) == list(tags)


def test_long_chinese_names_leave_room_for_the_numbers(visit, tmp_path):  # noqa: F811
    grid = Grid(["Variable", "PC1", "PC2"], [["反应釜夹套冷却水温度" * 4, 0.5, 0.25]], half=True)
    path = tmp_path / "page.html"
    path.write_text(Page("Title", sections=[Section("Shares", [grid, grid])]).html(), "utf-8")
    page = visit(path, PHONE).page
    assert page.locator("td.n").last.bounding_box()["x"] < page.viewport_size["width"]


def test_a_wide_table_says_so_on_a_phone_and_is_whole_on_paper(visit, tmp_path):  # noqa: F811
    grids = [Grid(HEADERS, [["flow", *[123456.0] * 12]]), Grid(["a", "b"], [[1, 2]])]
    grids.append(Grid([f"{'反应釜夹套冷却水温度' * 3}{i}" for i in range(6)], [[1] * 6]))
    path = tmp_path / "page.html"
    path.write_text(Page("Title", sections=[Section("Means", grids)]).html(), "utf-8")
    page = visit(path, PHONE).page
    page.locator(".cue").first.wait_for()
    assert page.locator(".cue:visible").count() == 2
    page.set_viewport_size({"width": 688, "height": 1000})  # A4 within its margins
    page.emulate_media(media="print")
    assert set(HEADERS) <= set(page.locator("th:visible").all_inner_texts())
    assert page.evaluate("document.documentElement.scrollWidth") <= 688
