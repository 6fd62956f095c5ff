"""Irregular rows and cells: counted by kind while reading, and reported once each."""

from typing import Literal, NamedTuple, TypeAlias

from eigenlens.messages import tr, trn

Kind: TypeAlias = Literal[
    "blank", "comment", "header", "footnote", "total", "short", "status word", "text", "limit",
    "second table", "new key",
]  # fmt: skip


class Oddity(NamedTuple):
    """Something that was met `times` times, first at `line`."""

    kind: Kind
    line: int
    times: int = 1
    example: str = ""


def oddity_note(kind: Kind, n: int, place: str) -> str:
    """What was done about `n` oddities of a kind, of which the first is at `place`."""
    match kind:
        case "blank":
            return trn(
                "{n:,} blank row was left out, in {place}.",
                "{n:,} blank rows were left out; the first is in {place}.",
                n,
                place=place,
            )
        case "comment":
            return trn(
                "{n:,} row of comment was left out, in {place}.",
                "{n:,} rows of comment were left out; the first is in {place}.",
                n,
                place=place,
            )
        case "header":
            return trn(
                "{n:,} row that repeats the header was left out, in {place}.",
                "{n:,} rows that repeat the header were left out; the first is in {place}.",
                n,
                place=place,
            )
        case "footnote":
            return trn(
                "{n:,} row of text below the table was left out, in {place}.",
                "{n:,} rows of text below the table were left out; the first is in {place}.",
                n,
                place=place,
            )
        case "total":
            return trn(
                "{n:,} row of totals was left out, in {place}.",
                "{n:,} rows of totals were left out; the first is in {place}.",
                n,
                place=place,
            )
        case "short":
            return trn(
                "{n:,} row ends early, and the cells that it lacks count as missing, in {place}.",
                "{n:,} rows end early, and the cells that they lack count as missing; the first "
                "is in {place}.",
                n,
                place=place,
            )
        case "status word":
            return trn(
                "{n:,} cell with a status word among the numbers counts as missing, in {place}.",
                "{n:,} cells with a status word among the numbers count as missing; the first is "
                "in {place}.",
                n,
                place=place,
            )
        case "text":
            return trn(
                "{n:,} cell of text among the numbers counts as missing, in {place}.",
                "{n:,} cells of text among the numbers count as missing; the first is in {place}.",
                n,
                place=place,
            )
        case "limit":
            return trn(
                "{n:,} cell gives a limit, in {place}. Below a limit (<) it counts as half of it, "
                "and above one (>) as the limit.",
                "{n:,} cells give a limit; the first is in {place}. Those below a limit (<) count "
                "as half of it, and those above one (>) as the limit.",
                n,
                place=place,
            )
        case "second table":
            return tr(
                "Only the first table was read. Another starts in {place}; save it as a file of "
                "its own to read it.",
                place=place,
            )
        case "new key":
            return trn(
                "{n:,} value was left out, as the first lines lack its key, in {place}.",
                "{n:,} values were left out, as the first lines lack their key; the first is in "
                "{place}.",
                n,
                place=place,
            )
