"""Write names beside points without letting them overlap."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import Bbox, IdentityTransform

from eigenlens.core.blocks import Floats
from eigenlens.report.plots.figure import INK, MUTED, labels

_TURNS = np.radians([0, 45, -45, 90, -90, 135, -135, 180])
_GAPS = (4, 11, 20, 30, 42)  # points; past the first, a line leads to the name
_HALO = {"facecolor": "white", "edgecolor": "none", "alpha": 0.7, "pad": 0.5}


class _Callouts(Artist):
    """Places its names when it is drawn, the first moment that their room is known."""

    def __init__(self, ax: Axes, points: Floats, texts: list[Text], avoid: Floats | None) -> None:
        super().__init__()
        self.ax, self.points, self.texts, self.avoid = ax, points, texts, avoid
        self.set_in_layout(False)
        self.set_zorder(6)

    def draw(self, renderer: RendererBase) -> None:
        spots = self.ax.transData.transform(self.points)
        marks = spots if self.avoid is None else self.ax.transData.transform(self.avoid)
        unit = float(np.asarray(renderer.points_to_pixels(1.0)))
        taken: list[Bbox] = []
        for spot, text in zip(spots, self.texts, strict=True):
            size = np.array(text.get_window_extent(renderer).size)
            for box, edge in self._places(spot, size, unit):
                reach = box.padded(1.5 * unit)
                covers = ((marks > reach.min) & (marks < reach.max)).all(axis=1).any()
                if not covers and not box.count_overlaps(taken):
                    taken.append(box.padded(unit / 2))
                    if np.hypot(*(edge - spot)) > 2 * _GAPS[0] * unit:
                        Line2D(*np.transpose([spot, edge]), lw=0.5, color=MUTED).draw(renderer)
                    _write(text, box, edge, renderer)
                    break

    def _places(self, spot: Floats, size: Floats, unit: float) -> Iterator[tuple[Bbox, Floats]]:
        """Boxes inside the axes with their points nearest the spot: close and outward first."""
        frame = self.ax.bbox.padded(3 * unit)
        across, up = spot - self.ax.transData.transform((0, 0))
        for gap in _GAPS:
            for angle in np.arctan2(up, across) + _TURNS:
                way = np.array([np.cos(angle), np.sin(angle)])
                edge = spot + way * gap * unit
                corner = edge + size * (np.round(way) - 1) / 2
                if (corner >= frame.min).all() and (corner + size <= frame.max).all():
                    yield Bbox(np.array([corner, corner + size])), edge


def call_out(ax: Axes, points: Floats, names: Sequence[str], avoid: Floats | None = None) -> None:
    """Name points, the most important first, covering none of them or of the points to `avoid`.

    A name that finds no room is left to hovering.
    """
    texts = [
        Text(text=name, size=8, color=INK, va="center", bbox=_HALO) for name in labels(names, 22)
    ]
    for text in texts:
        text.set(figure=ax.figure, transform=IdentityTransform())
    ax.add_artist(_Callouts(ax, np.asarray(points, float).reshape(-1, 2), texts, avoid))


def _write(text: Text, box: Bbox, edge: Floats, renderer: RendererBase) -> None:
    """Anchored on its point's side, a name stays put in a font of another width."""
    anchors = np.linspace(box.x0, box.x1, 3)
    side = int(np.abs(anchors - edge[0]).argmin())
    text.set(x=anchors[side], y=(box.y0 + box.y1) / 2, ha=("left", "center", "right")[side])
    text.draw(renderer)
