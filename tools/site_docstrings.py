"""A Griffe extension: our docstrings describe an argument where numpydoc expects its type."""

import re
from textwrap import indent
from typing import Any

import griffe

_ENTRY = re.compile(r"^([\w*][\w*, ]*) : (.+)$", re.MULTILINE)
_UNNAMED_RESULT = re.compile(r"(?<=Returns\n-------\n)(?!.* :)(?:.+\n?)+")


class DescriptionsBelowNames(griffe.Extension):
    """Move the text after `name : ` to the next line. The type then comes from the signature."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            text = _ENTRY.sub(r"\1 :\n    \2", obj.docstring.value)
            obj.docstring.value = _UNNAMED_RESULT.sub(lambda m: f":\n{indent(m[0], '    ')}", text)
