"""Write names beside points without letting them overlap."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import Bbox, IdentityTransform

from eigenlens.core.blocks import Floats
from eigenlens.report.figure import GREY, INK, label

_TURNS = np.radians([0, 45, -45, 90, -90, 135, -135, 180])
_GAPS = (3.5, 11, 20, 30)  # points; past the first, a line leads to the name


class _Callouts(Artist):
    """Places its names when it is drawn, the first moment that their room is known."""

    def __init__(self, ax: Axes, points: Floats, texts: list[Text], outward: bool) -> None:
        super().__init__()
        self.ax, self.points, self.texts, self.outward = ax, points, texts, outward
        self.set_in_layout(False)
        self.set_zorder(6)

    def draw(self, renderer: RendererBase) -> None:
        spots = self.ax.transData.transform(self.points)
        unit = float(np.asarray(renderer.points_to_pixels(1.0)))
        taken = [Bbox(np.array([spot - 2 * unit, spot + 2 * unit])) for spot in spots]
        headings = np.arctan2(*self.points.T[::-1]) if self.outward else np.zeros(len(spots))
        for spot, heading, text in zip(spots, headings, self.texts, strict=True):
            size = text.get_window_extent(renderer).size
            if (place := self._room(spot, heading, size, unit, taken)) is None:
                continue
            box, edge = place
            taken.append(box.padded(unit / 2))
            if np.hypot(*(edge - spot)) > 2 * _GAPS[0] * unit:
                Line2D(*np.transpose([spot, edge]), lw=0.6, color=GREY).draw(renderer)
            # Anchored on the point's side, a name stays put in a font of another width.
            side = int(np.abs(np.linspace(box.x0, box.x1, 3) - edge[0]).argmin())
            text.set(x=np.linspace(box.x0, box.x1, 3)[side], y=(box.y0 + box.y1) / 2)
            text.set(ha=("left", "center", "right")[side])
            text.draw(renderer)

    def _room(
        self, spot: Floats, heading: float, size: Floats, unit: float, taken: list[Bbox]
    ) -> tuple[Bbox, Floats] | None:
        frame = self.ax.bbox.padded(3 * unit)
        for gap in _GAPS:
            for angle in heading + _TURNS:
                way = np.array([np.cos(angle), np.sin(angle)])
                edge = spot + way * gap * unit
                corner = edge + size * (np.round(way) - 1) / 2
                box = Bbox(np.array([corner, corner + size]))
                inside = frame.contains(*box.min) and frame.contains(*box.max)
                if inside and not box.count_overlaps(taken):
                    return box, edge
        return None


def call_out(ax: Axes, points: Floats, names: Sequence[str], *, outward: bool = False) -> None:
    """Name points, the most important first; one that finds no room is left to hovering.

    With `outward`, names lie away from the origin, as at the tips of arrows.
    """
    texts = [Text(text=label(name, 22), size=8, color=INK, va="center") for name in names]
    for text in texts:
        text.set(figure=ax.figure, transform=IdentityTransform())
    ax.add_artist(_Callouts(ax, np.asarray(points, float).reshape(-1, 2), texts, outward))
