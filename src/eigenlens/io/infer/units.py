"""Know a row of units, and refuse to mix columns whose units differ."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import compress

import polars as pl

from eigenlens.errors import InputError
from eigenlens.messages import tr

_UNIT = re.compile(
    r"[\[(（].*[\])）]|.{0,6}[%°℃℉/²³^µμΩ‰].{0,8}|-+|units?|单位|(deg|k|m|c|n|h|M|G)?"
    r"(g|m|s|l|L|t|h|K|C|F|V|A|W|Wh|VA|J|N|Nm|Hz|Pa|pH)"
    r"|(?i:bar[ag]?|psi[ag]?|ppm|ppb|rpm|mph|min|sec|deg ?[cf])"
)
CELL_UNIT = (
    r"(?:[kmµμun]?g|K[gG]|[kcmµμun]?m[23²³]?|[md]?[lL]|[mµμu]?mol|m?s|min|h|t|[kMG]?(?:Wh?|Hz|J)"
    r"|[km]?[VA]|[hkM]?Pa|k?N|Nm|[CF]|m?bar|psi|pp[mb]|rpm|mph|dB|k?cal|mmHg|lbs?|oz|ft|[KMGT]B|‰"
    r"|days?|years?|USD|EUR|GBP|CNY|RMB|JPY|[美欧日港]?元|[千毫]?克|公?斤|吨|[千厘毫]?米|公里|毫?升"
    r"|[平立]方米|㎡|亩|公顷|千瓦时?|度|岁|天|小时|分钟?|秒|个月|人次?|[个件次台辆户])"
    r"(?:/(?:[a-zA-Z]{1,3}[23²³]?|\p{Han}{1,3}))?"
)
"""What may follow each number of a column, as a pattern of polars. 号, 班 and 年 make names."""
_RESPELLINGS = (
    (r"deg(rees?)?|[°º˚^\s._]", ""),
    (r"celsius|摄氏度|^oc$", "c"),
    (r"fahrenheit", "f"),
    (r"percent|pct", "%"),
    (r"\bhr\b", "h"),
    (r"\bsec\b", "s"),
    ("μ", "u"),
)


def are_units(cells: Sequence[str]) -> bool:
    """Whether most cells that are filled are spelled as units are."""
    filled = [cell for cell in cells if cell]
    return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in filled) > len(filled)


def fit_cells(units: Mapping[str, str]) -> dict[str, str]:
    """Those of the columns' units that a cell may carry."""
    known = pl.Series(list(units.values()), dtype=pl.String).str.contains(f"^{CELL_UNIT}$")
    return dict(compress(units.items(), known))


def check_units(units: Mapping[str, str], expected: Mapping[str, str], other: str = "") -> None:
    """Refuse a column that is in one unit here, and in another in the model or an `other` file."""
    for name, wanted in expected.items():
        unit = units.get(name, "")
        if not unit or not wanted or _plain(unit) == _plain(wanted):
            continue
        if are_units([unit]) or are_units([wanted]) or fit_cells({name: unit}):
            raise InputError(
                tr(
                    "column {column!r} is in {unit}, and in {other} it is in {expected}; convert "
                    "it, or correct the row of units",
                    column=name,
                    unit=unit,
                    other=other or tr("the model"),
                    expected=wanted,
                )
            )


def _plain(unit: str) -> str:
    """Case matters only between milli and mega.

    >>> _plain("℃") == _plain("deg C"), _plain("mW") == _plain("MW")
    (True, False)
    """
    unit = re.sub(
        r"^M(?=W|V|Pa|J|Hz)", "mega", unicodedata.normalize("NFKC", unit.replace("º", "°"))
    ).lower()
    for pattern, spelling in _RESPELLINGS:
        unit = re.sub(pattern, spelling, unit)
    return unit
