"""Help and usage errors in the reader's language, wrapped by screen cells."""

import re
import shutil
from collections.abc import Iterator
from typing import Any

from typer.core import TyperCommand, TyperGroup

from eigenlens.cli.option_groups import MAIN, heading_of, headings
from eigenlens.messages import LANGUAGES, marked, tr
from eigenlens.report.wrapping import wrapped

_LANGUAGE_HELP = marked("The language of all text. Default: EIGENLENS_LANG, else the system's.")
_WIDEST_PAGE, _WIDEST_NAME = 100, 30
_TYPER_WORDS = (
    marked("required"),
    marked("default: {value}"),
    marked("env var: {name}"),
    marked("Missing command."),
    marked("Missing argument {name}."),
    marked("Missing option {name}."),
    marked("No such command {name}. Did you mean {others}?"),
    marked("No such command {name}."),
    marked("No such option: {name} (Possible options: {others})"),
    marked("No such option: {name}"),
    marked("Option {name} requires an argument."),
    marked("Option {name} does not take a value."),
    marked("Got unexpected extra argument(s) ({words})"),
    marked("Invalid value for {name}: {reason}"),
    marked("Value error, {value} is not one of {choices}."),
    marked("Input should be a valid integer, unable to parse string as an integer"),
    marked("Input should be a valid number, unable to parse string as a number"),
    marked("Input should be greater than or equal to {least}"),
    marked("Input should be less than or equal to {most}"),
)
"""What Typer writes itself, the narrower pattern first. It offers no way to translate these."""


class _Translated:
    def get_help(self, ctx: Any) -> str:
        return _help_page(ctx)


class Command(_Translated, TyperCommand):
    """A command whose help is translated."""


class Group(_Translated, TyperGroup):
    """A group of commands whose help is translated."""


def without_language(arguments: list[str]) -> tuple[list[str], str | None]:
    """Take `--lang` out of a command line, wherever it stands, since even help depends on it.

    >>> without_language(["monitor", "--lang", "zh", "run", "--", "--lang"])
    (['monitor', 'run', '--', '--lang'], 'zh')
    """
    others, lang = [], None
    for word in (words := iter(arguments)):
        name, equals, value = word.partition("=")
        if name == "--lang":
            lang = value if equals else next(words, "")
        else:
            others += [word, *words] if word == "--" else [word]
    return others, lang


def usage_error(error: Any) -> str:
    """What to print for a command line that Typer refused."""
    message, ctx = str(error.format_message()), error.ctx
    if ctx is None:
        return tr("Error: {message}", message=_retold(message))
    if message == ctx.get_help():  # a group with no command answers with its help
        return message
    hint = tr("Try '{command} -h' for help.", command=ctx.command_path)
    return "\n".join([_usage(ctx), hint, "", tr("Error: {message}", message=_retold(message))])


def help_texts(command: Any) -> Iterator[str]:
    """The messages in the help of a command and of those under it, for the catalogue."""
    yield from _paragraphs(command)
    yield from (param.help for param in command.params if param.help)
    for inner in getattr(command, "commands", {}).values():
        yield from help_texts(inner)


def _help_page(ctx: Any) -> str:
    width = max(min(shutil.get_terminal_size().columns, _WIDEST_PAGE) - 2, 50)
    command = ctx.command
    language = (f"--lang {'|'.join(LANGUAGES)}", tr(_LANGUAGE_HELP))
    asking = ("-h, --help", tr("Show this message and exit."))
    commands = getattr(command, "commands", {}).items()
    options = _grouped_options(ctx)
    options[MAIN] += [language, asking]
    sections = {
        tr("Arguments:"): [entry for _, entry in _entries(ctx, "argument")],
        **{tr(heading): entries for heading, entries in options.items()},
        tr("Commands:"): [(name, _first_sentence(inner)) for name, inner in commands],
    }
    about = [wrapped(tr(text), width, "  ") for text in _paragraphs(command)]
    lists = [f"{title}\n{_listed(rows, width)}" for title, rows in sections.items() if rows]
    return "\n\n".join([_usage(ctx), *about, *lists])


def _usage(ctx: Any) -> str:
    arguments = [p.metavar for p in ctx.command.params if p.param_type_name == "argument"]
    pieces = [ctx.command_path, "[OPTIONS]", *arguments]
    if isinstance(ctx.command, Group):
        pieces.append("COMMAND ...")
    return tr("Usage: {command}", command=" ".join(pieces))


def _paragraphs(command: Any) -> list[str]:
    return [" ".join(text.split()) for text in (command.help or "").split("\n\n") if text]


def _first_sentence(command: Any) -> str:
    return re.split(r"(?<=\.) |(?<=。)", tr(_paragraphs(command)[0]))[0]


def _grouped_options(ctx: Any) -> dict[str, list[tuple[str, str]]]:
    command = ctx.command_path.partition(" ")[2]
    groups: dict[str, list[tuple[str, str]]] = {heading: [] for heading in headings(command)}
    for flag, entry in _entries(ctx, "option"):
        groups[heading_of(command, flag)].append(entry)
    return groups


def _entries(ctx: Any, kind: str) -> Iterator[tuple[str, tuple[str, str]]]:
    """Each parameter's first flag, and its two columns in the help."""
    for param in ctx.command.params:
        if param.param_type_name == kind and (record := param.get_help_record(ctx)):
            names, text = param.metavar if kind == "argument" else record[0], record[1]
            extras = text.removeprefix(param.help or "").strip()[1:-1]
            remark = f"  [{'; '.join(map(_retold, extras.split('; ')))}]" if extras else ""
            yield param.opts[0], (names, (tr(param.help) if param.help else "") + remark)


def _listed(rows: list[tuple[str, str]], width: int) -> str:
    column = min(max(len(name) for name, _ in rows), _WIDEST_NAME)
    lines = []
    for name, text in rows:
        if len(name) > column:
            lines += [f"  {name}", wrapped(text, width, " " * (column + 4))]
        else:
            lines.append(wrapped(text, width, f"  {name:<{column}}  "))
    return "\n".join(lines)


def _retold(text: str) -> str:
    for message in _TYPER_WORDS:
        pattern = re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>.+?)", re.escape(message))
        if match := re.fullmatch(pattern, text):
            return tr(message, **{name: _retold(part) for name, part in match.groupdict().items()})
    return text
