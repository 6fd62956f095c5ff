"""The files of SPSS, Stata, SAS and Weka."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from eigenlens.errors import InputError, import_extra, listing
from eigenlens.io.formats.sheet import Sheet, check_width, sliced, text_frame
from eigenlens.io.formats.text import Chunk
from eigenlens.io.formats.typed import frame_sheet
from eigenlens.io.infer.answers import answer
from eigenlens.io.infer.header import distinct_names
from eigenlens.messages import tr

ARFF_START = rb"(?i)(?:\s*+%.*\n)*+\s*@relation\b"
_ATTRIBUTE = re.compile(r"""(?im)^\s*@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(.*)""")
_MIN_BATTERY = 3  # items that share their value labels are ratings, whatever the words


def labelled_sheet(name: str, path: Path, reader: str) -> Sheet:
    """Variable labels become descriptions, and the codes of a nominal variable its labels."""
    pyreadstat = import_extra("pyreadstat", "formats")
    try:
        frame, meta = getattr(pyreadstat, reader)(str(path), output_format="polars")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(tr("it is cut short or damaged ({error})", error=error)) from None
    labels = meta.variable_value_labels
    uses = Counter(frozenset(words.items()) for words in labels.values())
    nominal = [
        column
        for column, words in labels.items()
        if uses[frozenset(words.items())] < _MIN_BATTERY
        and meta.variable_measure.get(column) != "ordinal"
        and _are_categories(frame[column], words)
    ]
    frame = frame.with_columns(_labelled(frame[column], labels[column]) for column in nominal)
    sheet = frame_sheet(frame)
    descriptions = {column: text for column, text in meta.column_names_to_labels.items() if text}
    note = tr(
        "The codes in {columns} were replaced by their labels.", columns=listing(map(repr, nominal))
    )
    header = replace(sheet.header, descriptions=descriptions)
    return replace(sheet, name=name, header=header, notes=(note,) if nominal else ())


def arff_sheet(name: str, chunks: Iterable[Chunk]) -> Sheet:
    """Weka's text format. SciPy's reader would refuse text attributes and sparse rows."""
    head, *body = re.split(r"(?im)^\s*@data\s*$", "".join(c.text for c in chunks), maxsplit=1)
    attributes = _ATTRIBUTE.findall(head)
    check_width(len(attributes))
    header = distinct_names(["".join(attribute[:3]) for attribute in attributes])
    nominal = {j: _cells(a[3].strip(" \t{}")) for j, a in enumerate(attributes) if a[3][:1] == "{"}
    zeros = [nominal[j][0] if nominal.get(j) else "0" for j in range(len(attributes))]
    lines = [line for line in map(str.strip, "".join(body).split("\n")) if line[:1] not in "%"]
    rows = [_sparse_row(line, zeros) if line[0] == "{" else _cells(line) for line in lines]
    for i, row in enumerate(rows):
        if len(row) != len(attributes):
            raise InputError(
                tr(
                    "row {row} of its data does not fit its {n_attributes:,} attributes",
                    row=i + 1,
                    n_attributes=len(attributes),
                )
            )
    frame = text_frame(rows, len(attributes))
    frame = frame.with_columns(pl.nth(j).replace("?", None).cast(pl.Categorical) for j in nominal)
    return Sheet(name, header, lambda: sliced(frame), typed=True)


def _are_categories(codes: pl.Series, labels: Mapping[Any, str]) -> bool:
    ordered = sum(answer(label) is not None for label in labels.values()) > 1
    return not ordered and set(codes.drop_nulls().unique()) <= labels.keys()


def _labelled(codes: pl.Series, labels: Mapping[Any, str]) -> pl.Series:
    return pl.Series(codes.name, [labels.get(code) for code in codes], dtype=pl.Categorical)


def _cells(line: str) -> list[str]:
    quote = "'" if "'" in line and not re.search(r'(^|,)\s*"', line) else '"'
    reader = csv.reader([line], quotechar=quote, escapechar="\\", skipinitialspace=True)
    return [cell.strip() for cell in next(reader, [])]


def _sparse_row(line: str, zeros: list[str]) -> list[str]:
    row = zeros.copy()
    for place, cell in re.findall(r"(\d+)\s+('[^']*'|[^,}]+)", line):
        if int(place) >= len(row):
            return []
        row[int(place)] = cell.strip(" '")
    return row
