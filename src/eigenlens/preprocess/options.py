"""Read `--preprocess`, and find the columns that it names."""

import re
from collections.abc import Sequence
from dataclasses import replace

from eigenlens.errors import InputError, listing
from eigenlens.io.options import pick_columns
from eigenlens.messages import setting, tr
from eigenlens.preprocess.treatments import TREATMENTS, Treatment, Treatments
from eigenlens.table.schema import Schema

TreatmentSpec = str | Sequence[str] | None
_NEXT = re.compile(rf"[\s,;+]+(?=(?:{'|'.join(TREATMENTS)})(?:$|[:,;+]|\s))", re.IGNORECASE)
_USUAL_WINDOW = (15, 2, 0)
_MAX_DEGREE = 10


def parse_treatments(spec: TreatmentSpec) -> Treatments:
    """One step, a list of them, or several in one text.

    >>> [str(step) for step in parse_treatments(["log:a,b", "SNV, savgol:11"])]
    ['log:a,b', 'snv', 'savgol:11:2:0']
    """
    texts = spec if isinstance(spec, list | tuple) else [] if spec is None else [spec]
    return tuple(_parsed(part) for text in texts for part in _NEXT.split(str(text).strip()))


def with_columns(treatments: Treatments, schema: Schema) -> Treatments:
    """Replace the columns as the user gave them, by name, position or pattern, with their names."""
    return tuple(replace(step, columns=_variables(step.columns, schema)) for step in treatments)


def _parsed(text: str) -> Treatment:
    name, _, arguments = text.partition(":")
    name = name.strip().lower()
    if name not in TREATMENTS:
        raise InputError(
            tr(
                "{preprocess} takes {steps}, as in log:A,B or savgol:15:2:1; got {given!r}",
                preprocess=setting("preprocess"),
                steps=listing(TREATMENTS, len(TREATMENTS)),
                given=text,
            )
        )
    if name == "savgol":
        return Treatment(name, window=_window(arguments))
    return Treatment(name, (arguments,) if arguments else ())


def _window(arguments: str) -> tuple[int, ...]:
    if re.fullmatch(r"(\d+(:\d+){0,2})?", arguments):
        given = tuple(map(int, filter(None, arguments.split(":"))))
        width, degree, derivative = window = given + _USUAL_WINDOW[len(given) :]
        if width % 2 and width > 1 and derivative <= degree <= min(width - 1, _MAX_DEGREE):
            return window
    raise InputError(
        tr(
            "savgol:WINDOW:DEGREE:DERIVATIVE takes an odd window from 3, a smaller degree up to "
            "{max_degree}, and a derivative up to the degree, as in savgol:15:2:1; got {given!r}",
            max_degree=_MAX_DEGREE,
            given=f"savgol:{arguments}",
        )
    )


def _variables(patterns: Sequence[str], schema: Schema) -> tuple[str, ...]:
    chosen = pick_columns(patterns, schema.names(), setting("preprocess"), schema.descriptions)
    if others := set(chosen) - {*schema.names("measurement", "constant", "empty")}:
        raise InputError(
            tr(
                "{preprocess} treats variables only, and these are set aside: {columns}",
                preprocess=setting("preprocess"),
                columns=listing(schema.described_aside(without=set(schema.names()) - others)),
            )
        )
    return tuple(chosen)
