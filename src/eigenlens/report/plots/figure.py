"""The look of every figure, and its passage into a page as SVG whose points can be named."""

import io
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, cast

import matplotlib
import numpy as np
from cycler import cycler
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator
from numpy.typing import ArrayLike

from eigenlens.messages import marked, tr
from eigenlens.report.terminal import shortened, told_apart

# The palette of Okabe and Ito, whose colours stay apart under every common colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PURPLE, SKY = "#cc79a7", "#56b4e9"
INK, MUTED, GREY, FAINT = "#1c2430", "#566170", "#a9b2bd", "#e6e9ed"
COLOURS = (BLUE, ORANGE, GREEN, PURPLE, SKY, RED, INK, "#999933")
MARKERS = ("o", "^", "s", "D", "v", "P", "X", "<")
DASHES = ("-", (0, (5, 1.5)), (0, (1, 1)))
SEQUENTIAL = "viridis"
HEAT = LinearSegmentedColormap.from_list("heat", ["#c9d3dc", "#f2b04a", RED, "#4a1000"])
DIVERGING = LinearSegmentedColormap.from_list(
    "eigenlens", ["#8f3d00", "#e8913f", "#fbfbfb", "#5ba3d0", "#084a7a"]
)

HALF = (4.6, 3.3)
"""Inches. Two such figures share a line of the page, and one is legible on a phone."""
WIDE = (9.5, 3.0)
"""Inches. The whole line; on a phone it scrolls sideways."""
MAX_VECTOR_POINTS = 600
"""Draw more points than this with `rasterized=True`, which keeps a page small."""

_CHINESE_FONTS = (
    "Noto Sans CJK SC", "Noto Sans CJK JP", "Noto Sans SC", "Source Han Sans SC", "PingFang SC",
    "Hiragino Sans GB", "Microsoft YaHei", "SimHei", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei",
    "Arial Unicode MS", "Noto Serif CJK SC", "Noto Serif CJK JP", "SimSun", "Droid Sans Fallback",
)  # fmt: skip
_CHINESE = re.compile("[\u4e00-\u9fff]")
_MISSING_GLYPH = "Glyph .* missing|Matplotlib currently does not support"
_NO_FONT = marked(
    "No Chinese font was found, so a PNG or PDF shows boxes. Install Noto Sans CJK SC "
    "(fonts-noto-cjk on Debian and Ubuntu), then delete matplotlib's list of fonts in {folder}."
)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_SETTINGS_LOCK = threading.RLock()  # matplotlib's settings belong to the whole process


class ThemedFigure(Figure):
    """A figure that keeps its look when it is saved, and shows itself in a notebook."""

    def savefig(self, fname: Any, **options: Any) -> None:
        if lacks_font := self._lacks_chinese_font():
            warnings.warn(tr(_NO_FONT, folder=matplotlib.get_cachedir()), stacklevel=2)
        with _themed(), warnings.catch_warnings():
            if lacks_font:
                warnings.filterwarnings("ignore", _MISSING_GLYPH)
            super().savefig(fname, **options)

    def _lacks_chinese_font(self) -> bool:
        texts = (text.get_text() for text in self.findobj(Text))
        return not _chinese_font() and any(map(_CHINESE.search, texts))

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png", dpi=130)
        return image.getvalue()


class _Names(Artist):
    """Draws nothing; remembers what the points of its axes are called."""

    def __init__(self, points: np.ndarray, names: Sequence[str]) -> None:
        super().__init__()
        self.points, self.names = points, names
        self.set_in_layout(False)


@contextmanager
def new_figure(size: tuple[float, float] = HALF, *, plain: bool = False) -> Iterator[Figure]:
    """Yield an empty figure. What is drawn inside the block takes the theme.

    A `plain` one, of equal axes in a column, is laid out by measuring its text once, not twice.
    """
    with _themed():
        once = TightLayoutEngine(pad=0.5, rect=None)  # type: ignore[arg-type]
        yield ThemedFigure(figsize=size, layout=once if plain else "constrained")


@contextmanager
def drawing(
    ax: Axes | None = None, size: tuple[float, float] = HALF, projection: str | None = None
) -> Iterator[Axes]:
    """Yield the caller's axes, or those of a new figure."""
    if ax is not None:
        with _themed():
            yield ax
        return
    with new_figure(size, plain=projection is None) as figure:
        yield figure.add_subplot(projection=projection)


@contextmanager
def lanes(ax: Axes | None, count: int) -> Iterator[list[Axes]]:
    """Yield wide axes one above another, a curve each; the caller's own `ax` takes them all."""
    if ax is not None:
        with _themed():
            yield [ax] * count
        return
    with new_figure((WIDE[0], 0.9 + 0.95 * count), plain=True) as figure:
        yield list(figure.subplots(count, sharex=True, squeeze=False)[:, 0])


def figure_of(ax: Axes) -> Figure:
    """The whole figure that holds these axes."""
    return cast(Figure, ax.get_figure(root=True))


def label(text: object, most: int = 26) -> str:
    r"""Make a user's text fit for a figure: short, printable, and never read as mathematics.

    >>> print(label("$x$"))
    \$x\$
    """
    plain = shortened(_UNPRINTABLE.sub(" ", str(text)), most).replace("$", r"\$")
    return f"\N{ZERO WIDTH SPACE}{plain}" if plain.startswith("_") else plain  # legends skip "_x"


def labels(names: Sequence[str], most: int = 26) -> list[str]:
    """Label several tags. Where they are long, what they share gives way to what tells them apart.

    >>> labels(["S-ZORB.TE_2001.DACA", "S-ZORB.FT_1002.PV"])
    ['…TE_2001.DACA', '…FT_1002.PV']
    """
    start = re.match(r"[^\W\d][^._:/]{3,}[._:/]", names[0]) if len(names) > 1 else None
    if start and max(map(len, names)) >= 16 and all(name.startswith(start[0]) for name in names):
        names = [f"…{name[start.end() :]}" for name in names]
    bare = [re.sub(r"\s*\([^()]{12,}\)", "", name) if len(name) > most else name for name in names]
    names = bare if len(set(bare)) == len(set(names)) else names
    return [label(text, 2 * most) for text in told_apart(names, most)]


def legend(ax: Axes, *handles: Artist, title: str = "", columns: int = 4) -> None:
    """Put the key above the axes, where it can hide no data."""
    ax.legend(
        handles=handles or None,
        title=title,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        alignment="left",
    )


def log_ticks(axis: Axis) -> None:
    """Number a logarithmic axis in plain figures; call it once the data is drawn."""
    low, high = sorted(axis.get_view_interval())
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,), numticks=8))
    axis.set_major_formatter(
        FuncFormatter(lambda v, _: f"{v:,.10g}" if 1e-4 < v < 1e7 else f"{v:g}")
    )
    axis.set_minor_locator(NullLocator())


def hover(ax: Axes, x: ArrayLike, y: ArrayLike, names: Sequence[str]) -> None:
    """Name points for a reader who points at them on the page. Names are raw text."""
    units: Any = ax
    points = np.column_stack([units.convert_xunits(x), units.convert_yunits(y)]).astype(float)
    ax.add_artist(_Names(points, names))


def inline_svg(figure: Figure, salt: str) -> tuple[str, list[tuple[int, int, str]]]:
    """The figure's markup, and its named points in thousandths of its width and height.

    `salt` keeps the identifiers of one page's figures apart, and the same from run to run.
    """
    with _themed(), matplotlib.rc_context({"svg.hashsalt": salt}), warnings.catch_warnings():
        # The text stays text, so the browser finds a font even where matplotlib has none.
        warnings.filterwarnings("ignore", _MISSING_GLYPH)
        if engine := figure.get_layout_engine():  # left to savefig, this would draw it all twice
            engine.execute(figure)
            figure.set_layout_engine(None)
        Figure.savefig(figure, drawn := io.StringIO(), format="svg", dpi=125)
    markup = drawn.getvalue()
    markup = re.sub(r"<metadata>.*?</metadata>|<style.*?</style>", "", markup, flags=re.DOTALL)
    markup = re.sub(r'<g id="[^"]*"', "<g", markup[markup.index("<svg") :])
    markup = re.sub(r"""(<text style="[^"]*?)font-family: [^;"]*;? ?""", r"\1", markup)
    return re.sub(r"\s*\n\s*", " ", markup), list(_named_points(figure))


def _named_points(figure: Figure) -> Iterator[tuple[int, int, str]]:
    for ax in figure.axes:
        for named in (artist for artist in ax.artists if isinstance(artist, _Names)):
            spots = (ax.transData + figure.transFigure.inverted()).transform(named.points)
            for (x, y), name in zip(spots.tolist(), named.names, strict=True):
                if 0 <= x <= 1 and 0 <= y <= 1:
                    yield round(1000 * x), round(1000 * (1 - y)), str(name)


@contextmanager
def _themed() -> Iterator[None]:
    with _SETTINGS_LOCK, matplotlib.rc_context(_theme()):
        yield


@cache
def _chinese_font() -> list[str]:
    """The best one that is installed, or nothing."""
    installed = {font.name for font in fontManager.ttflist}
    return [name for name in _CHINESE_FONTS if name in installed][:1]


@cache
def _theme() -> Any:
    ticks = {"color": GREY, "labelcolor": MUTED, "labelsize": 8.5, "major.size": 2.5}
    return {
        "font.family": ["DejaVu Sans", *_chinese_font()],
        "font.size": 9,
        "text.color": INK,
        "text.usetex": False,
        "text.parse_math": True,
        "figure.autolayout": False,
        "figure.constrained_layout.use": False,
        "figure.facecolor": "white",
        "axes.facecolor": "white",
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.edgecolor": GREY,
        "axes.labelcolor": MUTED,
        "axes.titlesize": 9.5,
        "axes.titlelocation": "left",
        "axes.titley": 1.0,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.formatter.limits": (-4, 7),
        "axes.formatter.useoffset": False,
        "grid.color": FAINT,
        "lines.linewidth": 1.5,
        "lines.markersize": 4,
        "legend.frameon": False,
        "legend.fontsize": 8.5,
        "legend.title_fontsize": 8.5,
        "legend.borderaxespad": 0.1,
        "legend.columnspacing": 1.0,
        "legend.handlelength": 1.4,
        "legend.handletextpad": 0.4,
        "image.cmap": SEQUENTIAL,
        "savefig.dpi": 200,
        "savefig.bbox": "standard",
        "svg.fonttype": "none",
        "svg.image_inline": True,
        **{f"{axis}tick.{key}": value for axis in "xy" for key, value in ticks.items()},
    }
