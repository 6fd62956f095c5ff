"""Plain text for the terminal, aligned by the cells that a character fills: two for Chinese."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from os.path import commonprefix

from rich.cells import cell_len, set_cell_size

from eigenlens.report.grid import Grid, written
from eigenlens.report.wrapping import padded, wrapped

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
        "  ".join(padded(cell, *how) for cell, how in zip(line, layout, strict=True)).rstrip()
        for line in lines
    ]
    return "\n".join(filter(None, [grid.title, *text, paragraph(grid.caption)]))


def paragraph(text: str, bullet: str = "") -> str:
    """Wrap prose, with any bullet hanging before its first line."""
    return wrapped(text, WIDTH, bullet)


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


def told_apart(names: Iterable[str], most: int) -> list[str]:
    """Shorten several names so that those which differ still do, by showing where they part.

    >>> told_apart([f"Enterprises of the {side} coastal region" for side in ("east", "west")], 20)
    ['Enterp…east co…egion', 'Enterp…west co…egion']
    """
    names = list(names)
    short = {name: shortened(name, most) for name in names}
    for _ in range(3):  # names that part at one place may leave some that part further on
        for twins in _twins(short):
            shared = commonprefix(twins)  # noqa: RUF071 (names, not paths)
            word = shared.rfind(" ") + 1
            if cut := word if len(shared) - word < most // 4 else len(shared):
                start = set_cell_size(shared[:cut], most // 3).rstrip()
                room = most - cell_len(start) - 1
                short |= {name: f"{start}…{shortened(name[cut:], room)}" for name in twins}
    for twins in _twins(short):
        short |= {name: f"{shortened(name, most - 4)} [{i}]" for i, name in enumerate(twins, 1)}
    return [short[name] for name in names]


def _twins(short: Mapping[str, str]) -> list[list[str]]:
    named = defaultdict(list)
    for name, text in short.items():
        named[text].append(name)
    return [twins for twins in named.values() if len(twins) > 1]
