"""Lines of a width in screen cells, of which a Chinese character fills two."""

import re

from rich.cells import cell_len

_WIDE = "\u3000-\u9fff\uff00-\uffef"
_OPENING, _CLOSING = "（“‘《(", "，。、；：？！）”’》…%),.;:"
_BREAK = re.compile(rf"(?= )|(?:(?<=[{_WIDE}])|(?=[{_WIDE}]))(?<![ {_OPENING}])(?![{_CLOSING}])")
"""Before a space or beside a Chinese character, unless that would strand a punctuation mark."""


def wrapped(text: str, width: int, first: str = "", indent: int | None = None) -> str:
    """Wrap prose after `first`. Later lines are indented as far, or by `indent`.

    >>> print(wrapped("前两个主成分，解释了 73% 的方差。", 14, "- "))
    - 前两个主成
      分，解释了
      73% 的方差。
    """
    margin = " " * (cell_len(first) if indent is None else indent)
    start, *pieces = filter(None, _BREAK.split(re.sub(r"[\t-\r]", " ", text.strip()) or " "))
    lines = [first + start]
    for piece in pieces:
        if cell_len(lines[-1] + piece) <= width or piece.isspace():
            lines[-1] += piece
        else:
            lines.append(margin + piece.lstrip())
    return "\n".join(map(str.rstrip, lines))


def padded(text: str, width: int, right: bool = False) -> str:
    """Fill text out to `width` cells, on the left if it is to stand at the right."""
    space = " " * (width - cell_len(text))
    return space + text if right else text + space
