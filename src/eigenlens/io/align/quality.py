"""Which quality codes mean a good reading."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from eigenlens.errors import InputError
from eigenlens.messages import setting, tr

OPC_DA_GOOD, _OPC_DA_BITS = 192, 0xFF  # the byte above is the vendor's
_NOT_GOOD = ("bad", "uncertain")


def quality_code(cell: object) -> str:
    """A code in one spelling, and "" for none.

    >>> [quality_code(cell) for cell in (192.0, " 192", "0xC0", "GOOD", None, True)]
    ['192', '192', '192', 'good', '', 'true']
    """
    text = "" if cell is None else str(cell).strip().casefold()
    try:
        return str(int(text, 16) if text.startswith("0x") else int(text.removesuffix(".0")))
    except ValueError:
        return "" if text == "nan" else text


def good_codes(given: str | Iterable[object]) -> tuple[str, ...]:
    """The codes that a user names as good: a list, or text with commas."""
    cells = given.split(",") if isinstance(given, str) else given
    if not (codes := tuple(filter(None, map(quality_code, cells)))):
        raise InputError(
            tr("name the good codes, as in {example}", example=setting("good_quality", "0,1"))
        )
    return codes


def is_good(cell: object, good: Collection[str] = ()) -> bool:
    """Good is no code, the word Good, and the `good` codes or else OPC DA's 192 and up.

    >>> [is_good(cell) for cell in (None, "Good", "GoodLocalOverride", 216, 0, 64, "Bad", 1 << 31)]
    [True, True, True, True, False, False, False, False]
    """
    if not (code := quality_code(cell)) or code.startswith("good"):
        return True
    if good:
        return code in good
    number = int(code) if code.isdecimal() and len(code) <= 5 else 0
    return number < 1 << 16 and number & _OPC_DA_BITS >= OPC_DA_GOOD


def guess_good(counts: Mapping[object, int]) -> tuple[str, ...]:
    """For a file with these counts of codes: its commonest, unless `is_good` knows the codes.

    >>> guess_good({0: 90, 1: 10}), guess_good({0: 90, 192: 10}), guess_good({"Bad": 3, None: 1})
    (('0',), (), ())
    >>> guess_good({"OK": 90, "Bad": 10})
    ('ok',)
    """
    totals: Counter[str] = Counter()
    for cell, count in counts.items():
        totals[quality_code(cell)] += count
    n_blank = totals.pop("", 0)
    if any(map(is_good, totals)):
        return ()
    commonest = (code for code, count in totals.most_common(1) if count > n_blank)
    return tuple(code for code in commonest if not code.startswith(_NOT_GOOD))
