"""Bring the Chinese catalogue up to date with the source, compile it, and list what it lacks."""

import ast
import io
import re
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from string import Formatter

from babel.messages import Catalog, Message
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po
from jinja2 import Environment
from jinja2.ext import extract_from_ast
from typer.main import get_command

from eigenlens.cli.app import build
from eigenlens.cli.usage import help_texts

SOURCE = Path(__file__).parents[1] / "src" / "eigenlens"
PO = SOURCE / "locale" / "zh" / "LC_MESSAGES" / "eigenlens.po"
MO = PO.with_suffix(".mo")
_FORMS = {"tr": 1, "marked": 1, "trn": 2}
"""The functions that take a message, and how many forms of it."""
_UNCHANGING_DATE = datetime(2027, 1, 1, tzinfo=UTC)


def stored() -> Catalog:
    """The catalogue as it is committed."""
    with PO.open("rb") as file:
        return read_po(file, abort_invalid=True)


def updated(old: Catalog) -> Catalog:
    """Every message in the source, with its translation from `old` if it has one."""
    catalogue = Catalog(
        locale="zh",
        project="eigenlens",
        header_comment="# Simplified Chinese, translated by a language model. See CONTRIBUTING.md.",
        creation_date=_UNCHANGING_DATE,
        revision_date=_UNCHANGING_DATE,
        fuzzy=False,
    )
    for place, forms in _messages():
        catalogue.add(forms if len(forms) > 1 else forms[0], locations=[(place, 0)])
    for message in filter(lambda message: message.id, catalogue):
        known = old.get(message.id)
        message.flags = {"fuzzy"} & known.flags if known else set()
        text = translation(known) if known else ""
        message.string = (text,) if message.pluralizable else text
    return catalogue


def translation(message: Message) -> str:
    """Chinese has one form, whatever the count."""
    return _forms(message.string or "")[0]


def faults(catalogue: Catalog) -> Iterator[str]:
    """A line for each translation that is missing, fuzzy, or has other fields than the English."""
    for message in filter(lambda message: message.id, catalogue):
        english, chinese = _forms(message.id), translation(message)
        if not chinese or message.fuzzy:
            yield f"{'fuzzy' if chinese else 'missing'}: {english[0]}"
        elif _fields(chinese) not in map(_fields, english):
            yield f"other fields: {english[0]}"


def compiled(catalogue: Catalog) -> bytes:
    """The contents of the .mo file."""
    write_mo(file := io.BytesIO(), catalogue)
    return file.getvalue()


def save(catalogue: Catalog) -> None:
    """Write the .po and .mo files."""
    with PO.open("wb") as file:
        write_po(file, catalogue, width=0, include_lineno=False)
    MO.write_bytes(compiled(catalogue))


def _messages() -> Iterator[tuple[str, tuple[str, ...]]]:
    for path in sorted([*SOURCE.rglob("*.py"), *SOURCE.rglob("*.html")]):
        find = _in_python if path.suffix == ".py" else _in_template
        for forms in find(path.read_text(encoding="utf-8")):
            yield path.relative_to(SOURCE).as_posix(), forms
    yield from (("cli", (text,)) for text in help_texts(get_command(build())))


def _in_python(source: str) -> Iterator[tuple[str, ...]]:
    """Babel's own extractor misses calls inside f-strings, and the docstrings of requests."""
    nodes = list(ast.walk(ast.parse(source)))
    yield from (
        (about,) for node in nodes if _is_route(node) and (about := ast.get_docstring(node))
    )
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        arguments = call.args[: _FORMS.get(getattr(call.func, "id", ""), 0)]
        if arguments and all(isinstance(argument, ast.Constant) for argument in arguments):
            yield tuple(map(ast.literal_eval, arguments))


def _is_route(node: ast.AST) -> bool:
    decorators = map(ast.unparse, getattr(node, "decorator_list", ()))
    return any(re.match(r"\w+\.(get|post|put|delete)\(", text) for text in decorators)


def _in_template(source: str) -> Iterator[tuple[str, ...]]:
    for _, function, arguments in extract_from_ast(Environment().parse(source), tuple(_FORMS)):
        if all(forms := _forms(arguments)[: _FORMS[function]]):
            yield forms


def _forms(message: str | list[str] | tuple[str, ...] | None) -> tuple[str, ...]:
    return tuple(message) if isinstance(message, list | tuple) else (message,)


def _fields(text: str) -> set[tuple[str | None, ...]]:
    try:
        return {part[1:] for part in Formatter().parse(text) if part[1] is not None}
    except ValueError:  # a stray brace
        return {(text,)}


if __name__ == "__main__":
    save(current := updated(stored()))
    sys.exit("\n".join(faults(current)) or None)
