"""What compression saved and lost, as text and as a side-by-side picture."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.messages import marked, tr
from eigenlens.report.grid import counted, number, percent
from eigenlens.report.terminal import paragraph
from eigenlens.tasks.compress.image import Picture

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DETAIL = 128
_MAX_DRAWN = 1500
_SMALLER = {
    "input": marked("That is {ratio:,.1f} times smaller than the input ({n_bytes:,} bytes)."),
    "pixels": marked("That is {ratio:,.1f} times smaller than the raw pixels ({n_bytes:,} bytes)."),
    "numbers": marked(
        "That is {ratio:,.1f} times smaller than the numbers in memory ({n_bytes:,} bytes)."
    ),
}
_NO_SMALLER = {
    "input": marked("That is no smaller than the input ({n_bytes:,} bytes)."),
    "pixels": marked("That is no smaller than the raw pixels ({n_bytes:,} bytes)."),
    "numbers": marked("That is no smaller than the numbers in memory ({n_bytes:,} bytes)."),
}


@dataclass(frozen=True)
class Savings:
    """Real sizes, and the error measured on the restored data.

    `raw_bytes` is the size of the numbers in memory. `reconstruction_error` is the squared error
    over the squared size of the centred, scaled data. A table names its worst column, and a
    picture has a `psnr` in decibels.
    """

    output: str
    n_components: int
    input_bytes: int | None
    raw_bytes: int
    compressed_bytes: int
    reconstruction_error: float
    psnr: float | None = None
    worst_column: str | None = None
    worst_rmse: float | None = None
    comparison: str | None = None

    def text(self) -> str:
        """What the terminal shows."""

        lines = [
            tr(
                "Wrote {output}: {compressed_bytes:,} bytes, with {components}.",
                output=self.output,
                compressed_bytes=self.compressed_bytes,
                components=counted(self.n_components, "component"),
            ),
            *self._ratios(),
            tr(
                "The restored data loses {share} of the variance.",
                share=percent(self.reconstruction_error, 2),
            ),
        ]
        if self.psnr is not None:
            lines.append(
                tr("PSNR is infinite: every pixel is exact.")
                if math.isinf(self.psnr)
                else tr("PSNR is {psnr:.2f} dB.", psnr=self.psnr)
            )
        if self.worst_rmse:
            lines.append(
                tr(
                    "The column restored worst is {worst_column!r}, with an RMSE of {worst_rmse} "
                    "in its own units.",
                    worst_column=self.worst_column,
                    worst_rmse=number(self.worst_rmse, 3),
                )
            )
        if self.comparison:
            lines.append(
                tr(
                    "{comparison} shows the original beside the restored picture.",
                    comparison=self.comparison,
                )
            )
        return "\n".join(map(paragraph, lines))

    def _ratios(self) -> Iterator[str]:
        sizes = {
            "input": self.input_bytes,
            "numbers" if self.psnr is None else "pixels": self.raw_bytes,
        }
        for kind, size in sizes.items():
            if size:
                ratio = size / self.compressed_bytes
                message = _SMALLER[kind] if ratio > 1 else _NO_SMALLER[kind]
                yield tr(message, ratio=ratio, n_bytes=size)


def side_by_side(original: Picture, restored: Picture, savings: Savings) -> "Figure":
    """Both pictures, above an enlargement of the place where they differ most."""
    from eigenlens.report.plots.figure import new_figure

    height, width, _ = original.pixels.shape
    tall = float(np.clip(5 * height / width, 1, 7))
    detail, stride = _worst_detail(original, restored), 1 + max(height, width) // _MAX_DRAWN
    titles = (
        tr("Original, {n_bytes:,} bytes", n_bytes=savings.input_bytes or savings.raw_bytes),
        tr(
            "Restored from {compressed_bytes:,} bytes, PSNR {psnr:.1f} dB",
            compressed_bytes=savings.compressed_bytes,
            psnr=savings.psnr,
        ),
    )
    low, high = (0, 255) if original.peak == 255 else (original.pixels.min(), original.pixels.max())
    with new_figure((10, tall + 3.2)) as figure:
        axes = figure.subplots(2, 2, height_ratios=(tall, 2.5))
        for (whole, part), picture, title in zip(axes.T, (original, restored), titles, strict=True):
            style = {"cmap": "gray", "vmin": low, "vmax": high}
            whole.imshow(picture.pixels[::stride, ::stride], **style)
            part.imshow(picture.pixels[detail], interpolation="nearest", **style)
            whole.set_title(title)
            part.set_title(tr("Where they differ most, enlarged"))
        for ax in axes.flat:
            ax.set_axis_off()
    return figure


def _worst_detail(original: Picture, restored: Picture) -> tuple[slice, slice]:
    errors = np.abs(np.subtract(original.pixels, restored.pixels, dtype=np.float32)).sum(axis=2)
    sides = min(_DETAIL // 2, errors.shape[0]), min(_DETAIL, errors.shape[1])
    down, across = errors.shape[0] // sides[0], errors.shape[1] // sides[1]
    blocks = errors[: down * sides[0], : across * sides[1]].reshape(down, sides[0], across, -1)
    i, j = divmod(int(blocks.sum(axis=(1, 3)).argmax()), across)
    return slice(i * sides[0], (i + 1) * sides[0]), slice(j * sides[1], (j + 1) * sides[1])
