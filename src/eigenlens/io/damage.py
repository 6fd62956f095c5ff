"""Damaged lines on a pipe. Each is reported and left blank, so the others keep their numbers."""

import codecs
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TypeAlias

from eigenlens.io.formats.text import MAX_LINE_BYTES, Chunk, find_encoding
from eigenlens.messages import tr

Skipped: TypeAlias = Callable[[int, str], None]
"""Is told a line's number, and what is wrong with it."""
NUMBER = re.compile(r"(?<![\w.])-?\d[\d.]*")
_SAMPLE_LINES = 50
_MAX_CELL_LINES = 20
# A quoted cell, or else the quote that opens one which is never closed.
_QUOTED = re.compile(r'(?<![^\n,;|\t ])"((?:[^"]|"")*+"(?![^\n,;|\t ]))?')
_JSON = re.compile(r'^\s*(\[\s*)?\{\s*"|":.*\}\s*$', re.MULTILINE)


def pipe_encoding(first: bytes) -> str:
    """The encoding of the first lines, whatever has befallen later ones."""
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    lines = first.splitlines(keepends=True)[:_SAMPLE_LINES]
    header = [] if not lines or lines[0].isascii() else lines[:1]
    sample = b"".join(line for line in header or lines if not re.search(rb"[\0-\x08\xff]", line))
    return find_encoding(sample) if sample else "utf-8"


def sound_chunks(
    blocks: Iterable[bytes], encoding: str, n_variables: int, skipped: Skipped
) -> Iterator[Chunk]:
    """The lines that are complete after each block. No quote makes it wait for more."""
    decoder, pending, line = codecs.getincrementaldecoder(encoding)("replace"), "", 1
    after_return = is_json = False
    for block in chain(blocks, [b""]):
        text = decoder.decode(block, final=not block)
        text, after_return = text.removeprefix("\n" * after_return), text.endswith("\r")
        text = pending + text.replace("\r\n", "\n").replace("\r", "\n")
        if not block and (text := text.rstrip("\x1a\0")):
            text += "\n"
        end = text.rfind("\n") + 1
        text, pending = text[:end].removeprefix("\ufeff"), text[end:]
        if len(pending) > MAX_LINE_BYTES:
            pending = "\0"
        if text:
            is_json = is_json or (line <= _SAMPLE_LINES and bool(_JSON.search(text[:4096])))
            text = _without_zeros(text, line, skipped)
            if not is_json and '"' in text:
                text = _without_open_quotes(text, line, n_variables, skipped)
            yield (chunk := Chunk(text.encode(), line, text.count("\n"), 0.0))
            line += chunk.n_lines


def without_torn_json(head: Chunk, skipped: Skipped) -> Chunk:
    """The first lines of JSON Lines name the columns, so all of them must be whole."""
    lines = head.text.split("\n")
    if head.data.lstrip().startswith(b"[") or not _JSON.search(head.text[:4096]):
        return head
    for i, text in enumerate(lines):
        if text.strip() and not _is_object(text):
            skipped(head.line + i, tr("it is not a whole JSON object"))
            lines[i] = ""
    return head._replace(data="\n".join(lines).encode())


def _is_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


def _without_zeros(text: str, first: int, skipped: Skipped) -> str:
    if "\0" not in text:
        return text
    lines = text.split("\n")
    for i, line in enumerate(lines):
        if "\0" in line:
            skipped(first + i, tr("it holds a zero byte, or is longer than 16 MiB"))
            lines[i] = ""
    return "\n".join(lines)


def _without_open_quotes(text: str, first: int, n_variables: int, skipped: Skipped) -> str:
    """A cell may span lines that have arrived, unless it would swallow a row's worth of numbers."""
    lines = text.split("\n")
    for i, line in enumerate(lines):
        if not _leaves_open(line):
            continue
        for end in range(i + 2, i + _MAX_CELL_LINES):
            record = "\n".join(lines[i:end])
            spanning = "".join(cell for cell in _QUOTED.findall(record) if "\n" in cell)
            if not _leaves_open(record) and len(NUMBER.findall(spanning)) < n_variables:
                lines[i:end] = [" ".join(lines[i:end])] + [""] * (end - i - 1)
                break
        else:
            skipped(first + i, tr("it opens a quote that it does not close"))
            lines[i] = ""
    return "\n".join(lines)


def _leaves_open(record: str) -> bool:
    return "" in _QUOTED.findall(record)
