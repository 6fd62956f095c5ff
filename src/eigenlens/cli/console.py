"""Results go to standard output, notes and progress to standard error."""

import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from eigenlens.messages import tr

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def show(text: str) -> None:
    """Print a result. A column's name cannot send the terminal a control code."""
    print(_harmless(text), flush=True)


def note(text: str) -> None:
    """Print a note or an error."""
    print(_harmless(text), file=sys.stderr, flush=True)


def show_notes(texts: Iterable[object]) -> None:
    """Print each as a note."""
    for text in texts:
        note(tr("Note: {text}", text=text))


def show_json(value: Any) -> None:
    """Print one line of strict JSON at full precision: NaN and inf become null."""
    readable = (sys.stdout.encoding or "").lower().startswith("utf")
    print(json.dumps(_plain(value), ensure_ascii=not readable, allow_nan=False), flush=True)


@contextmanager
def progress(title: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done. A bar shows on a terminal, and nowhere else.

    It pulses while no share is known, which includes the work that follows a finished pass.
    """
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        bar.add_task(escape(_harmless(title)), total=None)

        def advance(share: float) -> None:
            task = bar.tasks[0]
            task.total, task.completed = (1.0 if share < 1 else None), share

        yield advance


def _harmless(text: str) -> str:
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
