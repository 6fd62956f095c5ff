"""Why a column is set aside: a code to store and compare, and its words for people."""

from typing import Literal, TypeAlias

from eigenlens.messages import marked, setting, tr

Reason: TypeAlias = Literal[
    "", "time", "evenly spaced", "identifier", "index", "row number", "row counter",
    "group number", "text", "mixed text", "category", "category code", "code", "quality code",
    "0/1 flag", "0/1 outcome", "not spectral", "constant", "empty", "target", "excluded",
    "unselected", "supplementary", "in no view", "second view", "not in the model", "annotation",
]  # fmt: skip

PUBLISHED: dict[Reason, str] = {
    "mixed text": "text mixed with numbers",
    "not spectral": "not part of the spectrum",
    "unselected": "not among --columns",
}
"""How JSON and `Schema.set_aside` spell a code, in every language, where not as the code."""

_WORDS: dict[Reason, str] = {
    "time": marked("time"),
    "evenly spaced": marked("evenly spaced"),
    "identifier": marked("identifier"),
    "index": marked("index"),
    "row number": marked("row number"),
    "row counter": marked("row counter"),
    "group number": marked("group number"),
    "text": marked("text"),
    "mixed text": marked("text mixed with numbers"),
    "category": marked("category"),
    "category code": marked("category code"),
    "code": marked("code"),
    "quality code": marked("quality code"),
    "0/1 flag": marked("0/1 flag"),
    "0/1 outcome": marked("0/1 outcome"),
    "not spectral": marked("not part of the spectrum"),
    "constant": marked("constant"),
    "empty": marked("empty"),
    "target": marked("target"),
    "excluded": marked("excluded"),
    "unselected": marked("not among {columns}"),
    "supplementary": marked("supplementary"),
    "in no view": marked("in no view"),
    "second view": marked("second view"),
    "annotation": marked("annotation"),
    "not in the model": marked("not in the model"),
}


def explained(reason: Reason) -> str:
    """A reason in the reader's language.

    >>> explained("mixed text")
    'text mixed with numbers'
    """
    return tr(_WORDS[reason], columns=setting("columns")) if reason in _WORDS else reason
