"""Bytes to chunks of whole lines in UTF-8, whatever the encoding, line ends and compression."""

import bz2
import codecs
import gzip
import lzma
import math
import re
import zlib
from collections.abc import Generator, Iterable, Iterator
from io import BufferedReader
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from charset_normalizer import from_bytes

from eigenlens.errors import InputError
from eigenlens.messages import setting, tr

MAX_LINE_BYTES = 16 << 20
SAMPLE_BYTES = 256 << 10
_CHUNK_BYTES = 8 << 20
_MAX_CELL_BYTES = 128 << 10
_QUOTED_CELL = re.compile(rb'(?<![^,;|\t\n ])"(?:[^"]++|"")*+("?)')
_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}
_UNPACKERS |= {b"BZh%d1AY&" % level: bz2.open for level in range(1, 10)}


class Chunk(NamedTuple):
    """Whole lines, the number of the first, how many there are, and the share read so far."""

    data: bytes
    line: int
    n_lines: int
    done: float

    @property
    def text(self) -> str:
        try:
            return self.data.decode()
        except UnicodeDecodeError as error:
            line = self.line + self.data.count(b"\n", 0, error.start)
            raise _undecodable(line, "utf-8") from None

    def followed_by(self, other: "Chunk") -> "Chunk":
        """Both chunks as one."""
        return Chunk(self.data + other.data, self.line, self.n_lines + other.n_lines, other.done)

    def from_line(self, line: int) -> "Chunk":
        """What is left from this line on."""
        passed = min(max(line - self.line, 0), self.n_lines)
        data = self.data.split(b"\n", passed)[-1] if passed else self.data
        return Chunk(data, self.line + passed, self.n_lines - passed, self.done)


def is_packed(start: bytes) -> bool:
    """Whether a file that starts so is compressed."""
    return start.startswith(tuple(_UNPACKERS))


def unpacked(file: BufferedReader) -> IO[bytes]:
    """The file itself, or if it is compressed a reader of what it holds."""
    start = file.peek(8)
    return next((read(file) for magic, read in _UNPACKERS.items() if start.startswith(magic)), file)


def file_blocks(path: Path) -> Generator[tuple[bytes, float], None, None]:
    """A file's bytes, unpacked, with the share read. The first block is small: the sample."""
    size = max(path.stat().st_size, 1)
    with path.open("rb") as raw, unpacked(raw) as file:
        try:
            block = file.read(SAMPLE_BYTES)
            while block:
                yield block, raw.tell() / size
                block = file.read(_to_line_end(raw) if file is raw else _CHUNK_BYTES)
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise InputError(tr("it is cut short or damaged ({error})", error=error)) from error


def find_encoding(sample: bytes) -> str:
    """The encoding of a file that starts with these bytes."""
    end = max(sample.rfind(b"\n"), sample.rfind(b"\r")) + 1
    if end and len(sample) >= 4096:  # a long sample may stop in the middle of a character
        sample = sample[: end + (sample[end : end + 1] == b"\0" and end % 2)]
    matches = from_bytes(sample, threshold=math.inf, cp_isolation=_ENCODINGS)
    if not matches:
        raise InputError(
            tr(
                "it is not text in UTF-8, UTF-16, GB18030 or cp1252, nor a known format of table; "
                "if it is text, give {encoding}",
                encoding=setting("encoding"),
            )
        )
    # Other text is hardly ever valid UTF-8, however odd it looks; and 癈 is rarer than °C.
    return min(matches, key=lambda m: (m.encoding != "utf_8", m.chaos, m.encoding)).encoding


def chunks(blocks: Iterable[tuple[bytes, float]], encoding: str) -> Iterator[Chunk]:
    """Whatever lines are complete after each block, each ending in a line feed."""
    pending, line, after_return = b"", 1, False
    for block, done in chain(_as_utf8(blocks, encoding), [(None, 1.0)]):
        if block is None:
            data = pending.rstrip(b"\x1a\0")
            data += b"\n" if data and not data.endswith(b"\n") else b""
        else:
            block, after_return = block.removeprefix(b"\n" * after_return), block.endswith(b"\r")
            if b"\r" in block:
                block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            end = block.rfind(b"\n") + 1
            if len(pending) + (block.find(b"\n") if end else len(block)) > MAX_LINE_BYTES:
                raise InputError(tr("line {line} is longer than the limit of 16 MiB", line=line))
            whole = not pending and end == len(block)
            data = block if whole else b"".join([pending, memoryview(block)[:end]])
            if not end or _in_quotes(data):
                pending += block
                continue
            pending = block[end:]
        if line == 1:
            data = data.removeprefix(codecs.BOM_UTF8)
        if (at := data.find(b"\0")) >= 0:
            line += data.count(b"\n", 0, at)
            raise InputError(
                tr(
                    "line {line} holds a zero byte, so it is damaged or no text; for UTF-16 "
                    "without a byte-order mark, give {encoding}",
                    encoding=setting("encoding", "utf-16-le"),
                    line=line,
                )
            )
        if data:
            yield (chunk := Chunk(data, line, occurrences(data, b"\n"), done))
            line += chunk.n_lines


def occurrences(data: bytes, byte: bytes) -> int:
    """`data.count(byte)`, several times faster."""
    codes, step = np.frombuffer(data, np.uint8), 1 << 18
    pieces = (codes[i : i + step] for i in range(0, len(data), step))
    return sum(int(np.count_nonzero(piece == byte[0])) for piece in pieces)


def _to_line_end(file: BufferedReader) -> int:
    """The size of a block that ends with a line, and so need not be copied to be cut."""
    start = file.tell()
    file.seek(start + _CHUNK_BYTES)
    size = _CHUNK_BYTES + len(file.readline(_MAX_CELL_BYTES))
    file.seek(start)
    return size


def _in_quotes(data: bytes) -> bool:
    """Whether the last line end lies inside a quoted cell."""
    if data.rfind(b'"', -_MAX_CELL_BYTES) < 0 or len(data) >= 3 * MAX_LINE_BYTES:
        return False
    start = data.rfind(b"\n", 0, max(len(data) - _MAX_CELL_BYTES, 0)) + 1
    # A quote opens a cell only at its start, so that an inch mark is none.
    return _QUOTED_CELL.findall(data, start)[-1:] == [b""]


def _as_utf8(blocks: Iterable[tuple[bytes, float]], encoding: str) -> Iterator[tuple[bytes, float]]:
    if codecs.lookup(encoding).name == "utf-8":
        yield from blocks
        return
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    for block, done in chain(blocks, [(b"", 1.0)]):
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeError as error:
            line += block.count(b"\n", 0, getattr(error, "start", 0))
            raise _undecodable(line, encoding) from None
        line += text.count("\n")
        yield text.encode(errors="replace"), done


def _undecodable(line: int, encoding: str) -> InputError:
    return InputError(
        tr(
            "line {line} is not {encoding} text; give the file's encoding with {option}, such "
            "as cp1252, gb18030 or big5",
            line=line,
            encoding=encoding,
            option=setting("encoding"),
        )
    )
