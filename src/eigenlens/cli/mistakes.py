"""Say what is wrong with a command line, and what was probably meant.

Typer's own messages differ between its versions and cannot be translated, so these are written
from the attributes of its errors.
"""

import inspect
import os
import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from eigenlens.errors import listing
from eigenlens.messages import quoted, tr

_PASTED_DASH = re.compile("^[–—－]+")  # what a word processor or an input method makes of --


def commands_of(group: Any) -> Iterator[tuple[str, Any]]:
    """Every command under a group, by the words that call it."""
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from ((f"{name} {inner}", each) for inner, each in commands_of(command))
        else:
            yield name, command


def refusal(error: Any, ctx: Any, words: list[str]) -> str:
    """Why Typer could not parse these words."""
    if hasattr(error, "possibilities"):
        typed = next((w for w in words if w.startswith(error.option_name)), error.option_name)
        return unknown_option(ctx, typed.partition("=")[0])
    if flag := getattr(error, "option_name", None):
        param = _options(ctx.command).get(flag)
        if param is None or param.is_flag:
            return tr("{option} takes no value", option=flag)
        return tr("{option} needs a value. {help}", option=flag, help=tr(param.help))
    if (param := getattr(error, "param", None)) is None:
        return str(error.format_message())
    if hasattr(error, "param_type"):
        wanted = param.metavar if _is_argument(param) else f"{param.opts[0]} {param.metavar}"
        return tr("{wanted} is missing. {help}", wanted=wanted, help=tr(param.help))
    given, *_ = ctx.command.make_parser(ctx).parse_args(list(words))
    return _wrong_value(ctx.command, param, given[param.name])


def pasted_option(command: Any, words: Sequence[str]) -> str | None:
    """An option that starts with a long dash, and would be taken for a file."""
    pasted, flags = filter(_PASTED_DASH.match, words), _options(command)
    return next((word for word in pasted if _PASTED_DASH.sub("--", word) in flags), None)


def unknown_option(ctx: Any, flag: str) -> str:
    """Name the commands that have this option, or else this command's nearest."""
    owners = [name for name, c in commands_of(ctx.find_root().command) if flag in _options(c)]
    if owners:
        return tr(
            "{option} is an option of {owners}, and not of `{command}`",
            option=flag,
            owners=listing((f"`{name}`" for name in owners), 3),
            command=ctx.command_path.removeprefix("eigenlens "),
        )
    own = {name.lstrip("-"): name for name in _options(ctx.command)}
    if near := _nearest(_PASTED_DASH.sub("", flag).lstrip("-"), list(own)):
        return tr(
            "there is no option {option}; did you mean {others}?",
            option=flag,
            others=listing(own[name] for name in near),
        )
    return tr("there is no option {option}", option=flag)


def unknown_command(ctx: Any, word: str) -> str:
    """Name the nearest commands, in whichever group they are."""
    if os.path.lexists(word):
        return tr(
            "a command comes before the file {file}; choose one of {commands}",
            file=quoted(word),
            commands=listing(ctx.command.commands, len(ctx.command.commands)),
        )
    root = ctx.find_root().command
    paths = dict.fromkeys([*root.commands, *dict(commands_of(root))])
    near = _nearest(word, [path.split()[-1] for path in paths])
    if meant := [path for path in paths if path.split()[-1] in near]:
        return tr(
            "there is no command {name!r}; did you mean {others}?",
            name=word,
            others=listing(f"`eigenlens {path}`" for path in meant),
        )
    return tr("there is no command {name!r}", name=word)


def missing_file(name: str, words: Sequence[str]) -> str:
    """A file that is not there may lack its suffix or its quotes, or be an option's second word."""
    path = Path(name)
    beside = [other.name for other in path.parent.glob("*")]
    if near := _nearest(path.name, beside):
        others = listing(quoted(str(path.with_name(other))) for other in near)
        return tr("{name}: no such file; did you mean {others}?", name=name, others=others)
    has_suffix = path.suffix[1:].isalpha()
    for option, value, word in zip(words, words[1:], words[2:], strict=False):
        if word == name and option[:2] == "--" and value[:1] != "-" and not has_suffix:
            return tr(
                "{name}: no such file. If it belongs to {option}, put a value with spaces in "
                "quotes, and commas between several columns",
                name=name,
                option=option,
            )
    return tr("{name}: no such file", name=name)


def _nearest(word: str, known: Sequence[str]) -> list[str]:
    """The word in another case, else those that it starts, else the one spelled most alike."""
    folded = word.casefold()
    same = [other for other in known if other.casefold() == folded]
    begun = [other for other in known if len(word) > 1 and other.casefold().startswith(folded)]
    return sorted(set(same or begun))[:3] or get_close_matches(word, known, 1, 0.65)


def _wrong_value(command: Any, param: Any, given: object) -> str:
    name = param.metavar if _is_argument(param) else param.opts[0]
    annotation = inspect.signature(command.callback).parameters[param.name].annotation
    kind, declared = get_args(annotation)
    kinds = get_args(kind) or (kind,)
    fields = {"name": name, "given": given, "least": declared.min, "most": declared.max}
    if float in kinds:
        return tr("{name} takes a number; got {given!r}", **fields)
    if int not in kinds:
        return tr("{name} takes a file that can be read; got {given!r}", **fields)
    if declared.max is not None:
        return tr("{name} takes a whole number from {least} to {most}; got {given!r}", **fields)
    if declared.min is not None:
        return tr("{name} takes a whole number from {least}; got {given!r}", **fields)
    return tr("{name} takes a whole number; got {given!r}", **fields)


def _options(command: Any) -> dict[str, Any]:
    params = (param for param in command.params if not _is_argument(param))
    return {flag: param for param in params for flag in (*param.opts, *param.secondary_opts)}


def _is_argument(param: Any) -> bool:
    return bool(param.param_type_name == "argument")
