"""What a cell of text holds: a number in one of its spellings, a missing value, or words."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import polars as pl

from eigenlens.core.blocks import Floats

# The kinds of cell. Those before BLANK are numbers.
PLAIN = 0
PADDED = 1  # with a leading zero, as codes have: 007
SCALED = 2  # with a multiplier: 1.2M
GROUPED = 3  # 1,234 taken for thousands, which the other decimal mark would make a fraction
FOREIGN = 4  # unmistakably spelled with the other decimal mark
CENSORED = 5  # beyond a limit of detection: <0.01
BLANK = 6
MISSING = 7  # NA, ? and the like
FAULT = 8  # what an instrument, a historian or a spreadsheet writes in place of a reading
WORD = 9
CODE = 10  # other text with a digit in it

MULTIPLIERS = {
    "k": 1e3, "K": 1e3, "M": 1e6, "mn": 1e6, "B": 1e9, "bn": 1e9, "T": 1e12,
    "千": 1e3, "万": 1e4, "萬": 1e4, "百万": 1e6, "千万": 1e7, "亿": 1e8, "億": 1e8, "万亿": 1e12,
}  # fmt: skip
"""What may follow a number. A small m may as well be metres or minutes, and is not among them."""
_MULTIPLIED = rf"([\d.]) ?({'|'.join(MULTIPLIERS)})元?(\)?)$"
_LIMIT = r"^(?:[<>]=?|[≤≥]) ?([-+]?[\d.,]+(?:[eE][-+]?\d+)?%?)$"
_NUMBERED_ANSWER = (
    r"(?i)^(\d\d?) ?[-–=:.、)( ]\D*"
    r"(agree|satisfied|likely|important|neutral|同意|满意|符合|一般)\D*$"
)
_MISSING = (
    r"^(na|n/a|n\.a\.?|#n/a|#na|<na>|-?nan|nat|null|none|nil|missing|\\n|\?+|[-–—_.*/]+|缺失|无)$"
)
_FAULT = (
    r"^(#.+[!?]|#+|#getting_data|#n[/.]?[vd]|-?1\.#(ind|qnan)\d*|[<>≤≥]=? ?(lo[dqr]|m?dl)"
    r"|n\.?d\.?|bdl|未检出|bad( \w+)?|i/o timeout|time ?out|no (data|sample|result|value)"
    r"|(comm|calc|scan) (fail|failed|off|timeout)|intf shut|shutdown|pt created|configure"
    r"|not connect(ed)?|(over|under|out of) ?range|out of serv(ice)?|arc off-line|off-?line"
    r"|invalid( data)?|err(or)?|fail(ed)?|\[-\d+\] .*)$"
)
_RESPELLINGS = (
    (r"^(?:'|=?\")(.*?)\"?$", "${1}"),
    (r"\s*[$€£¥₹%]\s*|\s*°[cf]?$|\s*[*†‡]+$", ""),
    (r"^[−–‐]\s*", "-"),
    (r"^\(([\d.,' ]+)\)$|^([\d.,' ]+)-$", "-${1}${2}"),
    (r"^([-+]?\d*\.\d+)d([-+]?\d+)$", "${1}e${2}"),
    (r"^true$", "1"),
    (r"^false$", "0"),
)
_FEW_BYTES = 4096
_TWO_WAYS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"


def read_numbers(
    cells: pl.Series, decimal: str = ".", na: Sequence[str] = ()
) -> tuple[Floats, np.ndarray]:
    """Each cell's value, NaN where it is no number, and its kind.

    >>> read_numbers(pl.Series(["1.234,5", "(7)", "12 %", "3万", "<0,5", "Bad"]), ",")[0].tolist()
    [1234.5, -7.0, 0.12, 30000.0, 0.25, nan]
    """
    cells = cells.alias("cell")
    simple = cells
    if decimal == ",":
        simple = cells.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
    values = simple.cast(pl.Float64, strict=False).to_numpy(writable=True)
    kinds = np.where(np.isnan(values), MISSING, PLAIN).astype(np.uint8)
    kinds[cells.is_null().to_numpy()] = BLANK
    if (kinds == MISSING).any():
        # Times are many and all different, and words are few: neither is worth reading one by one.
        kinds[cells.str.contains(r"\d:\d|\d[-/]\d").fill_null(False).to_numpy()] = CODE
    if len(odd := np.flatnonzero(kinds == MISSING)):
        distinct = (spellings := cells.gather(odd)).unique().sort()
        at = spellings.replace_strict(distinct, np.arange(len(distinct))).to_numpy()
        few = distinct.estimated_size() <= _FEW_BYTES
        found = _read_few(tuple(distinct), decimal) if few else _read_odd(distinct, decimal)
        values[odd], kinds[odd] = (each[at] for each in found)
    kinds[cells.str.contains(r"^0\d+$").fill_null(False).to_numpy()] = PADDED
    if na:
        named = cells.str.strip_chars().str.to_lowercase().is_in([w.strip().lower() for w in na])
        missing = named.fill_null(False).to_numpy() & (kinds != BLANK)
        values[missing], kinds[missing] = np.nan, MISSING
    return values, kinds


def read_grid(
    frame: pl.DataFrame, decimal: str = ".", na: Sequence[str] = ()
) -> tuple[Floats, np.ndarray]:
    """`read_numbers` for a frame of text, in one call however wide it is."""
    values, kinds = read_numbers(stacked(frame), decimal, na)
    return values.reshape(frame.shape, order="F"), kinds.reshape(frame.shape, order="F")


def stacked(frame: pl.DataFrame) -> pl.Series:
    """A frame's cells, column after column."""
    columns = frame.get_columns() or [pl.Series(dtype=pl.String)]
    return pl.concat(columns).rechunk()


@lru_cache(256)
def _read_few(cells: tuple[str, ...], decimal: str) -> tuple[Floats, np.ndarray]:
    """The same few words come up in column after column, and in the header of file after file."""
    return _read_odd(pl.Series("cell", cells), decimal)


def _read_odd(cells: pl.Series, decimal: str) -> tuple[Floats, np.ndarray]:
    cell = pl.col("cell")
    spelled = cells.str.normalize("NFKC").str.strip_chars()
    bare = spelled.str.replace(_LIMIT, "${1}").str.replace(_MULTIPLIED, "${1}${3}")
    bare = bare.str.replace(_NUMBERED_ANSWER, "${1}")
    words = bare.str.to_lowercase().to_frame()
    kind = (
        pl.when(cell == "").then(BLANK)
        .when(cell.str.contains(_MISSING)).then(MISSING)
        .when(cell.str.contains(_FAULT)).then(FAULT)
        .when(cell.str.contains(r"\d")).then(CODE)
        .otherwise(WORD)
    )  # fmt: skip
    numeric = cell.str.contains(
        r"^[^a-z:/]*\d([ed][-+]?)?[^a-z:/]*(°[cf])?$|^(true|false|[-+]?inf)$"
    )
    kinds, hopeful = (s.to_numpy(writable=True) for s in words.select(kind, hopeful=numeric))
    values = np.full(len(cells), np.nan)
    if len(rows := np.flatnonzero(hopeful)):
        values[rows], spelling = _read_spelled(words[rows], decimal)
        kinds[rows] = np.where(np.isnan(values[rows]), kinds[rows], spelling)
    if not bare.equals(spelled):
        _qualify(values, kinds, spelled)
    return values, kinds


def _qualify(values: Floats, kinds: np.ndarray, spelled: pl.Series) -> None:
    """Apply, in place, the multipliers and the signs of a limit that stood with the numbers."""
    suffix = spelled.str.extract(_MULTIPLIED, 2)
    factors = suffix.replace_strict(MULTIPLIERS, default=1.0).to_numpy()
    values *= factors
    kinds[(factors > 1) & (kinds == PLAIN)] = SCALED
    kinds[spelled.str.contains(_LIMIT).to_numpy() & (kinds < BLANK)] = CENSORED
    values[spelled.str.contains("^[<≤]").to_numpy() & (values > 0)] /= 2


def _read_spelled(words: pl.DataFrame, decimal: str) -> tuple[Floats, np.ndarray]:
    bare = cell = pl.col("cell")
    for pattern, spelling in _RESPELLINGS:
        bare = bare.str.replace_all(pattern, spelling)
    words = words.select(bare, percent=cell.str.ends_with("%"))
    other = "," if decimal == "." else "."
    own, foreign, grouped = words.select(
        own=_number(cell, decimal, other, pl.col("percent")),
        foreign=_number(cell, other, decimal, pl.col("percent")),
        grouped=cell.str.contains(_TWO_WAYS) & cell.str.contains(other, literal=True),
    )
    kinds = np.where(own.is_null(), FOREIGN, np.where(grouped, GROUPED, PLAIN))
    return own.fill_null(foreign).to_numpy(), kinds


def _number(cell: pl.Expr, decimal: str, group: str, percent: pl.Expr) -> pl.Expr:
    groups = f"[{group} '’]"
    thousands = rf"^[-+]?[1-9]\d{{0,2}}({groups}\d{{3}}|(,\d\d)+,\d{{3}})+([{decimal}]\d*)?$"
    digits: pl.Expr = (
        pl.when(cell.str.contains(thousands))
        .then(cell.str.replace_all(groups, ""))
        .when(~cell.str.contains(group, literal=True))
        .then(cell)
    )
    digits = digits.str.replace(",", ".", literal=True)
    number = digits.cast(pl.Float64, strict=False)
    # Dividing would round twice, and make 0.46399999999999997 of 46.4%.
    hundredths = (digits + "e-2").cast(pl.Float64, strict=False).fill_null(number / 100)
    return pl.when(percent).then(hundredths).otherwise(number)
