"""Plain text for the terminal, aligned by the cells that a character fills: two for Chinese."""

import textwrap

from rich.cells import cell_len, set_cell_size

from eigenlens.report.grid import Grid, written

WIDTH = 100


def table(grid: Grid) -> str:
    """Lay out a grid, numbers to the right and words to the left.

    >>> print(table(Grid(["Column", "Loading"], [["温度", 0.5], ["flow", -12.25]])))
    Column  Loading
    温度     0.5000
    flow     -12.25
    """
    lines = [[" ".join(written(c).split()) for c in row] for row in [grid.headers, *grid.rows]]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    layout = list(zip(widths, grid.numeric, strict=True))
    text = [
        "  ".join(_padded(cell, *how) for cell, how in zip(line, layout, strict=True)).rstrip()
        for line in lines
    ]
    return "\n".join(filter(None, [grid.title, *text, paragraph(grid.caption)]))


def paragraph(text: str, bullet: str = "") -> str:
    """Wrap prose, with any bullet hanging before its first line."""
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )


def shortened(text: str, most: int) -> str:
    """Fit text on one line of `most` cells, keeping both ends, since tags often differ at the end.

    >>> shortened("reactor outlet temperature 2", 16)
    'reactor o…ture 2'
    """
    text = " ".join(text.split())
    if cell_len(text) <= most:
        return text
    tail = most * 2 // 5
    start, end = set_cell_size(text, most - tail - 1), set_cell_size(text[::-1], tail)[::-1]
    return f"{start.rstrip()}…{end.lstrip()}"


def _padded(text: str, width: int, right: bool) -> str:
    space = " " * (width - cell_len(text))
    return space + text if right else text + space
