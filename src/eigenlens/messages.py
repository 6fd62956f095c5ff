"""Sentences for people: their language, and what they call a setting.

A sentence is written whole, with named fields, and translated by gettext where it is shown.
"""

import gettext
import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

LANGUAGES = ("en", "zh")
_LOCALE_FOLDER = Path(__file__).parent / "locale"
_OPTIONS = {
    "n_components": "-k",
    "excluding": "--except",
    "modes": "--mode",
    "names": "--name",
    "n_nonzero": "--nonzero",
    "random_state": "--seed",
    "views": "--view",
}
"""The keywords whose option is not the keyword with hyphens."""
_HAN, _WIDE = "[\u4e00-\u9fff]", "[\u3000-\u9fff\uff00-\uffef]"

_language: ContextVar[str | None] = ContextVar("language", default=None)
_in_command: ContextVar[bool] = ContextVar("in_command", default=False)


def tr(message: str, /, **fields: object) -> str:
    """Translate a message and fill in its fields.

    >>> tr("{share:.0%} of the variance", share=0.5)
    '50% of the variance'
    """
    text = _catalogue(language()).gettext(message)
    return _filled(text, fields) if fields else text


def trn(singular: str, plural: str, n: int, /, **fields: object) -> str:
    """Translate a message that depends on a count, which is its field `n`.

    >>> trn("{n:,} row", "{n:,} rows", 1500)
    '1,500 rows'
    """
    return _filled(_catalogue(language()).ngettext(singular, plural, n), {"n": n, **fields})


def marked(message: str) -> str:
    """Put a constant in the catalogue. It is translated by `tr` where it is shown."""
    return message


def language() -> str:
    """The language that was asked for, else `EIGENLENS_LANG`, else the system's."""
    return _language.get() or _default_language(os.environ.get("EIGENLENS_LANG"))


def asked_language() -> str | None:
    """The language of the enclosing `speaking`, if any."""
    return _language.get()


def language_code(name: str) -> str | None:
    """Which of `LANGUAGES` a locale's name stands for, if any.

    >>> language_code("zh_CN.UTF-8"), language_code("ZH-Hans"), language_code("de_DE")
    ('zh', 'zh', None)
    """
    code = re.split("[-_.@]", name.strip().lower())[0]
    return code if code in LANGUAGES else None


@contextmanager
def speaking(lang: str | None) -> Iterator[None]:
    """Write sentences in this language inside the block. None changes nothing."""
    token = _language.set(lang or _language.get())
    try:
        yield
    finally:
        _language.reset(token)


@contextmanager
def as_command() -> Iterator[None]:
    """Make `setting` name the command's options inside the block."""
    token = _in_command.set(True)
    try:
        yield
    finally:
        _in_command.reset(token)


def setting(keyword: str, value: object = None) -> str:
    """A setting as the reader would type it: a keyword in Python, an option in a command.

    >>> setting("header_row"), setting("method", "robust"), setting("scale", False)
    ('header_row=', "method='robust'", 'scale=False')
    >>> with as_command():
    ...     setting("header_row"), setting("method", "robust"), setting("scale", False)
    ('--header-row', '--method robust', '--no-scale')
    """
    if not _in_command.get():
        return f"{keyword}=" if value is None else f"{keyword}={value!r}"
    option = _OPTIONS.get(keyword, "--" + keyword.replace("_", "-"))
    if value is False:
        return option.replace("--", "--no-", 1)
    return option if value is None or value is True else f"{option} {quoted(str(value))}"


def quoted(word: str) -> str:
    """A word of a command, in the double quotes that cmd.exe and Unix shells both take.

    >>> print(quoted("speed > 5"), quoted("温度"), quoted("a.csv"))
    "speed > 5" 温度 a.csv
    """
    if re.fullmatch(r"[\w@+=:,./-]+", word):
        return word
    if os.name == "nt":
        return '"{}"'.format(word.replace('"', '\\"'))
    return shlex.quote(word) if re.search(r'["$`\\]|![^=]', word) else f'"{word}"'


def _filled(text: str, fields: dict[str, object]) -> str:
    """Chinese sets a space beside figures and Latin letters, and none between its own words."""
    if text.isascii():
        return text.format_map(fields)
    spaced = re.sub(rf"(?<={_HAN}) (?={{)|(?<=}}) (?={_HAN})", "\0", text).format_map(fields)
    return re.sub(rf"(?<={_WIDE})\0(?={_WIDE})", "", spaced).replace("\0", " ")


@cache
def _default_language(chosen: str | None) -> str:
    names = [chosen, *map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))]
    if sys.platform == "win32":
        import ctypes
        import locale

        names.append(locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage()))
    return language_code(next(filter(None, names), "")) or "en"


@cache
def _catalogue(lang: str) -> gettext.NullTranslations:
    return gettext.translation("eigenlens", _LOCALE_FOLDER, [lang], fallback=True)
