"""Help and usage errors in the reader's language, wrapped by screen cells."""

import re
import shutil
from collections.abc import Iterator
from typing import Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup

from eigenlens.cli import mistakes
from eigenlens.cli.console import note
from eigenlens.cli.option_groups import MAIN, heading_of, headings
from eigenlens.messages import LANGUAGES, marked, tr
from eigenlens.report.wrapping import wrapped

_LANGUAGE_HELP = marked("The language of all text. Default: EIGENLENS_LANG, else the system's.")
_WIDEST_PAGE, _WIDEST_NAME = 100, 30
_UsageError: Any = typer.BadParameter.__base__  # which typer does not export


class _Translated:
    def get_help(self, ctx: Any) -> str:
        return _help_page(ctx)

    def parse_args(self, ctx: Any, args: list[str]) -> Any:
        words = list(args)  # parsing uses them up
        try:
            return super().parse_args(ctx, args)  # type: ignore[misc]
        except _UsageError as error:
            _refuse(ctx, mistakes.refusal(error, ctx, words))


class Command(_Translated, TyperCommand):
    """A command whose help and usage errors are translated."""

    allow_extra_args = True  # to refuse them in our own words

    def parse_args(self, ctx: Any, args: list[str]) -> Any:
        if pasted := mistakes.pasted_option(self, args):
            _refuse(ctx, mistakes.unknown_option(ctx, pasted))
        if extra := super().parse_args(ctx, args):
            _refuse(ctx, tr("there are too many arguments: {words}", words=" ".join(extra)))
        return extra


class Group(_Translated, TyperGroup):
    """A group of commands, which shows its help when none is named."""

    def parse_args(self, ctx: Any, args: list[str]) -> Any:
        if args in ([], ["--"]):
            note(_help_page(ctx))
            raise typer.Exit(2)
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in self.commands:
            _refuse(ctx, mistakes.unknown_command(ctx, args[0]))
        return super().resolve_command(ctx, args)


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


def help_texts(command: Any) -> Iterator[str]:
    """The messages in the help of a command and of those under it, for the catalogue."""
    yield from _paragraphs(command)
    yield from (param.help for param in command.params if param.help)
    for inner in getattr(command, "commands", {}).values():
        yield from help_texts(inner)


def _refuse(ctx: Any, message: str) -> NoReturn:
    hint = tr("Try '{command} -h' for help.", command=ctx.command_path)
    note("\n".join([_usage(ctx), hint, "", tr("Error: {message}", message=message)]))
    raise typer.Exit(2)


def _help_page(ctx: Any) -> str:
    width = max(min(shutil.get_terminal_size().columns, _WIDEST_PAGE) - 2, 50)
    command = ctx.command
    language = (f"--lang {'|'.join(LANGUAGES)}", tr(_LANGUAGE_HELP))
    asking = ("-h, --help", tr("Show this message and exit."))
    commands = getattr(command, "commands", {}).items()
    options = _grouped_options(ctx)
    options[MAIN] += [language, asking]
    sections = {
        tr("Arguments:"): [(p.metavar, _described(p)) for p in _params(ctx, "argument")],
        **{tr(heading): entries for heading, entries in options.items()},
        tr("Commands:"): [(name, _first_sentence(inner)) for name, inner in commands],
    }
    about = [wrapped(tr(text), width, "  ") for text in _paragraphs(command)]
    lists = [f"{title}\n{_listed(rows, width)}" for title, rows in sections.items() if rows]
    return "\n\n".join([_usage(ctx), *about, *lists])


def _usage(ctx: Any) -> str:
    pieces = [ctx.command_path, "[OPTIONS]", *(p.metavar for p in _params(ctx, "argument"))]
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
    for param in _params(ctx, "option"):
        groups[heading_of(command, param.opts[0])].append((_spelled(param), _described(param)))
    return groups


def _params(ctx: Any, kind: str) -> list[Any]:
    return [p for p in ctx.command.params if p.param_type_name == kind and not p.hidden]


def _spelled(option: Any) -> str:
    """A second long spelling is left to the manual."""
    first = option.opts[0]
    names = first if first.startswith("--") else ", ".join(option.opts)
    if option.is_flag:
        return " / ".join([names, *option.secondary_opts[:1]])
    return f"{names} {option.metavar}"


def _described(param: Any) -> str:
    remarks = [tr("env var: {name}", name=param.envvar)] if param.envvar else []
    if param.required:
        remarks.append(tr("required"))
    elif isinstance(param.default, bool):
        if param.secondary_opts:
            usual = (param.opts if param.default else param.secondary_opts)[0]
            remarks.append(tr("default: {value}", value=usual))
    elif param.default not in (None, ""):
        remarks.append(tr("default: {value}", value=param.default))
    return tr(param.help) + (f"  [{'; '.join(remarks)}]" if remarks else "")


def _listed(rows: list[tuple[str, str]], width: int) -> str:
    column = min(max(len(name) for name, _ in rows), _WIDEST_NAME)
    lines = []
    for name, text in rows:
        if len(name) > column:
            lines += [f"  {name}", wrapped(text, width, " " * (column + 4))]
        else:
            lines.append(wrapped(text, width, f"  {name:<{column}}  "))
    return "\n".join(lines)
