"""`lang=`: a function that writes in the language asked for, and a result that keeps it."""

from collections.abc import Callable
from functools import cached_property, wraps
from types import FunctionType
from typing import Any, ParamSpec, Self, TypeVar

from eigenlens.errors import InputError
from eigenlens.messages import LANGUAGES, asked_language, language_code, setting, speaking, tr

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def checked_language(lang: object) -> str | None:
    """The code of a language that a user named, such as "zh" for "zh-CN". None stays None."""
    if lang is None:
        return None
    if (code := language_code(str(lang))) is None:
        raise InputError(
            tr(
                "{option} must be one of {languages}, not {given!r}",
                option=setting("lang").rstrip("="),
                languages=", ".join(LANGUAGES),
                given=lang,
            )
        )
    return code


def in_language(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run a function in the language of its keyword `lang`."""

    @wraps(function)
    def call(*args: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        with speaking(checked_language(keywords.get("lang"))):
            return function(*args, **keywords)

    return call


class KeepsLanguage:
    """A result whose methods and properties write in the language in which it was asked for."""

    _lang: str | None

    def __new__(cls, *args: Any, **keywords: Any) -> Self:
        result = super().__new__(cls)
        vars(result)["_lang"] = asked_language()  # most results are frozen
        return result

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        for name, member in list(vars(cls).items()):
            if isinstance(member, cached_property):
                member.func = _in_own_language(member.func)
            elif isinstance(member, property) and member.fget:
                setattr(cls, name, member.getter(_in_own_language(member.fget)))
            elif isinstance(member, FunctionType) and not name.startswith("__annotate"):
                setattr(cls, name, _in_own_language(member))


def _in_own_language(method: Callable[..., Result]) -> Callable[..., Result]:
    @wraps(method)
    def call(self: KeepsLanguage, /, *args: Any, **keywords: Any) -> Result:
        with speaking(self._lang):
            return method(self, *args, **keywords)

    return call
