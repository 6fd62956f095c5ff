"""Lines of a width in screen cells, of which a Chinese character fills two."""

import re
from itertools import pairwise

from rich.cells import cell_len

_WIDE = "\u3000-\u9fff\uff00-\uffef"
_OPENING, _CLOSING = "（“‘《(", "，。、；：？！）”’》…%),.;:"
_BREAK = re.compile(rf"(?= )|(?:(?<=[{_WIDE}])|(?=[{_WIDE}]))(?<![ {_OPENING}])(?![{_CLOSING}])")
"""Before a space or beside a Chinese character, unless that would strand a punctuation mark."""
_OPTION = re.compile(r'--[a-z-]+ (?:"[^"]*"|\w+(?:[,:]\w+)+)')


def wrapped(text: str, width: int, first: str = "", indent: int | None = None) -> str:
    """Wrap prose after `first`. Later lines are indented as far, or by `indent`.

    >>> print(wrapped("前两个主成分，解释了 73% 的方差。", 14, "- "))
    - 前两个主成
      分，解释了
      73% 的方差。
    """
    margin = " " * (cell_len(first) if indent is None else indent)
    start, *pieces = _pieces(re.sub(r"[\t-\r]", " ", text.strip()) or " ")
    lines = [first + start]
    for piece in pieces:
        if cell_len(lines[-1] + piece) <= width or piece.isspace():
            lines[-1] += piece
        else:
            lines.append(margin + piece.lstrip())
    return "\n".join(map(str.rstrip, lines))


def _pieces(text: str) -> list[str]:
    """What may start a line. An option's value is there to be copied, so it stays whole.

    >>> _pieces('Try --where "炉温 > 5" now')
    ['Try', ' --where "炉温 > 5"', ' now']
    """
    whole = {i for option in _OPTION.finditer(text) for i in range(*option.span())[1:]}
    cuts = {found.start() for found in _BREAK.finditer(text)} - whole
    return [text[start:end] for start, end in pairwise(sorted({0, *cuts, len(text)}))]


def padded(text: str, width: int, right: bool = False) -> str:
    """Fill text out to `width` cells, on the left if it is to stand at the right."""
    space = " " * (width - cell_len(text))
    return space + text if right else text + space
