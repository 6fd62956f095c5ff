"""The options that several commands share, each spelled once."""

import inspect
import unicodedata
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from eigenlens.cli.console import show_notes
from eigenlens.errors import InputError, listing
from eigenlens.io.options import ReadOptions
from eigenlens.messages import tr

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xls", ".xlsx", ".parquet")


def option(metavar: str, text: str, *flags: str) -> Any:
    """An option with its help."""
    return typer.Option(*flags, metavar=metavar, help=text)


def choice(metavar: str, text: str, *flags: str) -> Any:
    """An option that takes a name, in either case."""
    return typer.Option(*flags, metavar=metavar, help=text, callback=_lower_case)


def model_argument(text: str) -> Any:
    """The argument that names a saved model, or the folder of results that holds one."""
    return typer.Argument(metavar="MODEL", help=text, callback=_saved_model)


def second_way_to_load(*flags: str) -> Any:
    """`--load`, which help leaves out, since a model may stand first in every command."""
    return typer.Option("--load", *flags, metavar="MODEL", help="A saved model.", hidden=True)


def _lower_case(name: str | None) -> str | None:
    return name and name.lower()


def _saved_model(name: str) -> str:
    from eigenlens.persist.file import is_model_file

    if Path(name).suffix.lower() in _TABLE_SUFFIXES and not is_model_file(name):
        raise InputError(
            tr("{name} is not an eigenlens model; name the saved .npz file first", name=name)
        )
    return _model_within(name)


def _model_within(name: str) -> str:
    return str(inside) if (inside := Path(name, "model.npz")).is_file() else name


SavedModel = Annotated[str, model_argument("A saved model.")]
ModelAndFiles = Annotated[
    list[str],
    typer.Argument(
        metavar="[MODEL] FILE...", help="A table; or a saved model, and then a table for it."
    ),
]
Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...",
        help="The table: text, Excel, Parquet and more; - is standard input. Several make one.",
    ),
]
Components = Annotated[
    str | None,
    option("K", "Components: a count, a share (0.9 or 90%), auto or another rule.", "-k"),
]
ModelOutput = Annotated[str, option("MODEL", "The model file to write.", "-o", "--output")]
MaxComponents = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Keep no more components than this.")
]
Scale = Annotated[
    bool, typer.Option("--scale/--no-scale", help="Standardise; turn off for spectra and pixels.")
]
TagsFile = Annotated[
    str | None,
    typer.Option(
        "--tags", metavar="FILE", help="A table of columns' descriptions, units and locations."
    ),
]
Preprocess = Annotated[
    list[str] | None,
    typer.Option(
        metavar="STEP",
        help="First apply log, sqrt, clr, snv, msc or savgol:15:2:1; repeat for several, in order. "
        "log:A,B treats some columns.",
    ),
]
Ordered = Annotated[
    bool | None,
    typer.Option(
        "--ordered/--unordered",
        " /--no-ordered",
        help="Hold out blocks of rows, or random ones. Default: blocks if they form a series.",
    ),
]
Target = Annotated[str | None, option("COL", "A column to predict. It never enters the PCA.")]
Metric = Annotated[str | None, choice("NAME", "The scikit-learn metric that scores the target.")]
TestFile = Annotated[str | None, option("FILE", "Held-out rows for the checklist.")]
Port = Annotated[int, typer.Option(min=0, max=65_535, metavar="N", help="0 takes any free port.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]


def _many(metavar: str, text: str) -> Any:
    return Annotated[list[str] | None, option(metavar, text)]


def _one(kind: Any, metavar: str, text: str) -> Any:
    return Annotated[kind | None, option(metavar, text)]


_READING = {
    "columns": _many("A,B", "Use just these columns as variables."),
    "exclude": _many("A,B", "Set these columns aside."),
    "id": _many("COL", "The column that names the rows."),
    "time": _many("COL", "The column, or columns, with the time."),
    "na": _many("TEXT", "A word or number that means a missing value; may be repeated."),
    "sheet": _one(str, "NAME", "The workbook's sheet, by name or number."),
    "header_row": _one(int, "N", "The row with the names, from 1; 0 if there is none."),
    "sep": _one(str, "CHAR", "The separator: a character, tab or space."),
    "decimal": _one(str, "CHAR", "The decimal mark: . or ,"),
    "encoding": _one(str, "NAME", "The text encoding, such as big5."),
    "transpose": Annotated[
        bool | None,
        typer.Option("--transpose/--no-transpose", help="Each line is a variable, or is none."),
    ],
    "every": _one(str, "STEP", "The rows' step for a long export, such as 30s or 15min."),
    "good_quality": _many("CODES", "The quality codes of good readings in a long export."),
    "where": _many("COND", 'Use the rows that meet a condition, such as "speed > 5".'),
    "during": _many("A..B", "Use the rows in this range of time; may be repeated."),
    "excluding": Annotated[
        list[str] | None, option("A..B", "Leave out this range; may be repeated.", "--except")
    ],
    "exclude_rows": _many("NAMES", "Leave out these rows, by identifier, time or number."),
}


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading options; it receives them as `reading: ReadOptions`."""

    @wraps(command)
    def wrapped(**given: Any) -> None:
        chosen = {name: given.pop(name) for name in _READING}
        settings: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in chosen.items() if v is not None
        }
        # To Python, two times are the ends of one range; here each is a range of its own.
        settings |= {k: (",".join(settings[k]),) for k in settings.keys() & {"during", "excluding"}}
        command(reading=ReadOptions(**settings), **given)

    return with_options(wrapped, "reading", _READING)


def with_options(
    wrapped: Callable[..., None], gathered: str, options: dict[str, Any]
) -> Callable[..., None]:
    """Show typer these options in place of the parameter that a wrapper gathers them into."""
    own = [p for p in inspect.signature(wrapped).parameters.values() if p.name != gathered]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=annotation,
        )
        for name, annotation in options.items()
    ]
    wrapped.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    wrapped.__annotations__ = {p.name: p.annotation for p in [*own, *added]}
    return wrapped


def model_and_files(ctx: Any, fitting: str) -> tuple[str | None, list[str]]:
    """The saved model, if one stands first or follows `--load`, and the tables.

    `fitting` names the parameters that a saved model has settled. A note lists those given.
    """
    from eigenlens.persist.file import is_model_file

    model, files = ctx.params["load"], list(ctx.params["files"])
    if model is None and is_model_file(_model_within(files[0])):
        model, *files = files
    if model is None:
        return None, files
    if not files:
        raise InputError(tr("{model} is a saved model; name a table after it", model=model))
    given = (p for p in ctx.command.params if ctx.get_parameter_source(p.name).name != "DEFAULT")
    if ignored := [param.opts[0] for param in given if param.name in fitting.split()]:
        text = tr(
            "The saved model keeps its own settings, so these have no effect: {options}.",
            options=listing(ignored),
        )
        show_notes([text])
    return _model_within(model), files


def parse_share(text: str, name: str) -> float:
    """Read 0.01 or 1%."""
    if not isinstance(share := parse_n_components(text), int | float):
        raise InputError(
            tr("{option} takes a share, such as 0.01 or 1%; got {given!r}", option=name, given=text)
        )
    return float(share)


def parse_n_components(text: str | None) -> int | float | str | None:
    """Read `-k`.

    >>> [parse_n_components(text) for text in ("3", "0.9", "85%", "85％", "MLE", "all")]
    [3, 0.9, 0.85, 0.85, 'mle', None]
    """
    text = unicodedata.normalize("NFKC", "all" if text is None else text).strip().lower()
    try:
        if text.endswith("%"):
            return float(text[:-1]) / 100
        return int(text) if text.lstrip("-").isdigit() else float(text)
    except ValueError:
        return None if text == "all" else text
