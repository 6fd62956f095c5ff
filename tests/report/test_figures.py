import io
import itertools
import re
from xml.etree import ElementTree

import matplotlib
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from rich.cells import cell_len
from scipy import stats
from sklearn.datasets import load_iris

import eigenlens as el
from eigenlens.report import terminal
from eigenlens.report.grid import Grid, number
from eigenlens.report.plots.callouts import call_out
from eigenlens.report.plots.cloud import MAX_POINTS, Cloud, Colouring
from eigenlens.report.plots.figure import drawing, figure_of, inline_svg
from eigenlens.report.plots.loadings import loading_map
from eigenlens.report.plots.residuals import outlier_map
from eigenlens.report.plots.scores import score_map, score_trend
from eigenlens.table.spectrum import spectral_axis

PICTURES = {
    "scree": None,
    "eigenvalues": None,
    "contributions": None,
    "against_k": None,
    "scores": None,
    "scores3d": "3d",
    "trend": None,
    "loadings": None,
    "arrows": None,
    "biplot": None,
    "radar": "polar",
    "outliers": None,
    "errors": None,
    "error_histogram": None,
    "error_by_column": None,
}
AWKWARD = ["$x$", r"$\frac{$", "<script>", "_hidden"]


@pytest.fixture(scope="module")
def flowers():
    iris = load_iris()
    days = np.datetime64("2024-01-01") + np.arange(150)
    frame = pl.DataFrame(iris.data, schema=AWKWARD, orient="row")
    kinds = np.array(["$a$", "_b", "c & d"])[iris.target]
    return el.analyze(frame.with_columns(kind=kinds, day=days))


def texts(figure):
    figure.savefig(drawn := io.BytesIO(), format="svg")
    root = ElementTree.fromstring(drawn.getvalue())
    return [(node.text or "").lstrip("\u200b") for node in root.iterfind(".//{*}text")]


@pytest.mark.parametrize("name", PICTURES)
def test_each_picture_draws_on_the_callers_axes_and_leaves_settings_alone(flowers, name):
    before = matplotlib.rcParams.copy()
    figure = Figure(figsize=(4, 3))
    ax = figure.add_subplot(projection=PICTURES[name])
    assert getattr(flowers.plot, name)(ax=ax) is figure
    assert ax.has_data()
    figure.savefig(image := io.BytesIO(), format="png", dpi=40)
    assert image.getvalue().startswith(b"\x89PNG")
    assert dict.__eq__(matplotlib.rcParams, before)


@pytest.mark.parametrize("name", ["loadings", "arrows", "radar", "error_by_column"])
def test_names_are_drawn_as_they_are_written(flowers, name):
    assert set(AWKWARD) <= set(texts(getattr(flowers.plot, name)()))


def test_groups_are_all_in_the_key_and_differ_in_shape(flowers):
    figure = flowers.plot.scores()
    assert {"$a$", "_b", "c & d"} <= set(texts(figure))
    assert len({key.get_marker() for key in figure.axes[0].get_legend().legend_handles}) == 3


def test_the_scree_plot_shows_the_shares(flowers):
    ax = flowers.plot.scree().axes[0]
    assert [bar.get_height() for bar in ax.patches[:2]] == pytest.approx([0.7296, 0.2285], abs=1e-4)
    assert ax.lines[0].get_ydata()[[1, 3]] == pytest.approx([0.9581, 1], abs=1e-4)


def test_an_ellipse_has_a_two_dimensional_limit_whatever_k():
    rows = np.random.default_rng(0).standard_normal((200, 8)) * np.arange(8, 0, -1)
    result = el.analyze(rows, 5, scale=False)
    outline = result.plot.scores().axes[0].lines[0].get_xydata()
    variances = np.linalg.eigvalsh(np.cov(rows.T))[::-1][:2]
    limit = 199**2 / 200 * stats.beta.ppf(0.95, 1, 197 / 2)
    assert (outline**2 / variances).sum(axis=1) == pytest.approx(limit)


def test_any_column_or_array_colours_the_scores(flowers):
    assert "$x$" in texts(flowers.plot.scores("$x$"))
    assert "SPE" in texts(flowers.plot.scores("SPE"))
    assert {"odd", "even"} <= set(texts(flowers.plot.scores(["odd", "even"] * 75)))
    assert flowers.plot.scores(False).axes[0].get_legend() is None


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda plot: plot.scores("colour"), "'colour' is not in the table"),
        (lambda plot: plot.scores([1, 2]), "one value for each of 150"),
        (lambda plot: plot.scores(components=(0, 1)), "from 1 to 2"),
        (lambda plot: plot.scores(components=(1, 2, 3)), "takes 2 components"),
        (lambda plot: plot.radar(ax=Figure().add_subplot()), "polar"),
        (lambda plot: plot.scores3d(ax=Figure().add_subplot()), "3d"),
    ],
)
def test_a_picture_that_cannot_be_drawn_says_why(flowers, draw, message):
    with pytest.raises(el.InputError, match=message):
        draw(flowers.plot)


def test_a_million_rows_make_a_small_picture_that_keeps_its_outliers():
    points = np.random.default_rng(1).chisquare(3, (1_000_000, 2))
    points[777_777] = 4000, 5
    svg, named = inline_svg(outlier_map(Cloud(points, None, "ab", [123]), (11.3, 11.3)), "")
    assert len(svg) < 200_000
    assert len(named) == MAX_POINTS
    assert {"row 777,778", "row 124"} <= {name for *_, name in named}


def test_many_groups_and_gaps_are_drawn_without_losing_a_row():
    words = np.array([f"g{i % 30}" if i % 7 else None for i in range(200)], object)
    cloud = Cloud(np.random.default_rng(2).standard_normal((200, 2)))
    ax = score_map(cloud, Colouring("group", words)).axes[0]
    assert sum(len(points.get_offsets()) for points in ax.collections) == 200
    assert ax.get_legend().get_texts()[-1].get_text() == "other"


def test_spectra_get_curves_and_sensors_a_heat_map():
    noise = np.random.default_rng(3).standard_normal((3, 900))
    wavelengths = [str(400 + 2 * j) for j in range(900)]
    curves = loading_map(noise, wavelengths, "abc")
    assert curves.axes[1].lines[1].get_xydata()[-1].tolist() == [2198, noise[1, -1]]
    for names in ([f"Sensor-{j}" for j in range(900)], [str(j) for j in range(900)]):
        assert spectral_axis(names, noise) is None
        assert len(loading_map(noise, names, "abc").axes[0].get_yticklabels()) == 24
    assert spectral_axis(names, np.sin(np.arange(900) / 50)[None]) is not None


def test_a_trend_is_sorted_by_time_and_breaks_where_the_record_does():
    times = np.datetime64("2024-01-01T00") + np.r_[0:30, 500:530][::-1]
    line = score_trend(Cloud(np.arange(60.0)[::-1, None], None, "a"), times).axes[0].lines[1]
    np.testing.assert_array_equal(line.get_ydata(), np.insert(np.arange(60.0), 30, np.nan))


def test_written_names_do_not_overlap():
    points = np.random.default_rng(4).normal(0.5, 0.05, (30, 2))
    with drawing() as ax:
        call_out(ax, points, [f"name {i}" for i in range(30)])
    svg = inline_svg(figure_of(ax), "")[0]
    found = re.findall(r'text-anchor: (\w+)[^>]* x="([\d.]+)" y="([\d.]+)"[^>]*>name', svg)
    shift = {"start": 15, "middle": 0, "end": -15}
    centres = [(float(x) + shift[anchor], float(y)) for anchor, x, y in found]
    assert len(centres) >= 10
    for (x1, y1), (x2, y2) in itertools.combinations(centres, 2):
        assert abs(x1 - x2) > 25 or abs(y1 - y2) > 7


@given(st.lists(st.text("ab温度 \n", min_size=1), min_size=1, max_size=5))
def test_terminal_columns_line_up(names):
    lines = terminal.table(Grid(["name", "value"], [[name, 1.5] for name in names])).split("\n")
    assert len(lines) == len(names) + 1
    assert len(set(map(cell_len, lines))) == 1


@given(st.floats(allow_nan=False, allow_infinity=False, min_value=-1e300, max_value=1e300))
def test_a_written_number_is_close_to_its_value(value):
    assert float(number(value).replace(",", "")) == pytest.approx(value, rel=6e-3, abs=1e-320)
