"""The entry point: the table of commands, and the one place where errors become exit statuses."""

import atexit
import gc
import os
import signal
import sys
import warnings
from contextlib import ExitStack
from importlib import import_module
from typing import Annotated, NoReturn

import typer

import eigenlens
from eigenlens.cli.console import note, show_notes
from eigenlens.cli.mistakes import missing_file
from eigenlens.cli.usage import Command, Group, without_language
from eigenlens.errors import InputError, MissingExtraError, system_reason
from eigenlens.messages import as_command, speaking, tr
from eigenlens.report.language import checked_language

# Each names a module here with a function `command`, which imports what it needs when it runs.
_COMMANDS = (
    "demo", "analyze", "fit", "transform", "export", "check", "explain", "features", "forecast",
    "compress",
)  # fmt: skip
_MONITOR_COMMANDS = ("review", "fit", "run", "accept", "restore", "serve", "backup", "recover")
# Idle BLAS and OpenMP threads spin by default, and on a busy machine crowd out the working one.
_SLEEPING_THREADS = {"OPENBLAS_THREAD_TIMEOUT": "16", "OMP_WAIT_POLICY": "passive"}


def _show_version(asked: bool) -> None:
    if asked:
        print(f"eigenlens {eigenlens.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Take a table with too many columns to a decision. Start with: eigenlens demo"""


def _group(names: tuple[str, ...], prefix: str = "") -> typer.Typer:
    group = typer.Typer(
        cls=Group,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in names:
        group.command(name, cls=Command)(import_module(f"eigenlens.cli.{prefix}{name}").command)
    return group


def build() -> typer.Typer:
    """Assemble the commands."""
    app = _group(_COMMANDS)
    app.callback()(_root)
    about = "Learn a plant's normal behaviour, then watch it and name the sensor to check."
    app.add_typer(_group(_MONITOR_COMMANDS, "monitor_"), name="monitor", help=about)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Exit status: 0 done, 1 a check failed, 2 bad input or usage."""
    gc.set_threshold(500_000)  # imports and figures make many objects, and little garbage
    atexit.register(gc.freeze)  # or a quarter of a short run goes on collecting what was imported
    for name, value in _SLEEPING_THREADS.items():
        os.environ.setdefault(name, value)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    # An exit, unlike the default action, removes the drafts of unfinished outputs.
    terminate = signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    arguments, lang = without_language(sys.argv[1:] if arguments is None else arguments)
    context = ExitStack()  # closed last, so that errors too are in the language
    try:
        context.enter_context(as_command())
        context.enter_context(speaking(checked_language(lang)))
        sys.exit(_run(arguments))
    except (InputError, MissingExtraError) as error:
        _fail(str(error))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and error.filename:
            _fail(missing_file(str(error.filename), arguments))
        reason = system_reason(error)
        _fail(f"{error.filename}: {reason}" if error.filename else reason)
    except MemoryError:
        _fail(
            tr("out of memory; use fewer columns or components, or `eigenlens fit`, which streams")
        )
    finally:
        signal.signal(signal.SIGTERM, terminate)
        context.close()


def _run(arguments: list[str]) -> int:
    app = build()
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: show_notes([message])
        try:
            status = app(
                arguments, prog_name="eigenlens", windows_expand_args=False, standalone_mode=False
            )
        except SystemExit as leaving:
            if isinstance(leaving.__context__, BrokenPipeError):  # typer makes that status 1
                raise BrokenPipeError from None
            raise
        finally:
            sys.stdout.flush()
    return status or 0


def _fail(message: str) -> NoReturn:
    note(tr("Error: {message}", message=message))
    sys.exit(2)
