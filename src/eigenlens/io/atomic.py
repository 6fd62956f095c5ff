"""Write outputs so that a failure or an interrupt leaves the old files whole."""

import os
import secrets
import shutil
import signal
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from eigenlens.errors import InputError, system_reason
from eigenlens.messages import tr

PathLike: TypeAlias = str | os.PathLike[str]

_REPORT = "report.html"
_RESULTS = {
    "scores.csv": "analyze",
    "forecast.csv": "forecast",
    "statistics.csv": "monitor run",
    "review.json": "monitor review",
}
"""The file that tells which command wrote the report beside it."""


@contextmanager
def replacing(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` if the block ends well."""
    with replacing_all([path], inputs) as (draft,):
        yield draft


@contextmanager
def replacing_all(
    paths: Sequence[PathLike], inputs: Iterable[PathLike] = ()
) -> Iterator[list[Path]]:
    """Yield a temporary path for each output; all take their places together, or none does.

    Folders are created as needed, and an output that is one of `inputs` is refused.
    """
    refuse_overwriting(paths, inputs)
    # A device or a pipe, such as /dev/stdout, is written to and never replaced.
    direct = [Path(path).exists() and not Path(path).is_file() for path in paths]
    targets = [
        Path(p) if as_is else Path(p).resolve() for p, as_is in zip(paths, direct, strict=True)
    ]
    moves = {
        target: target.with_name(f".{secrets.token_hex(4)}.{target.name[-100:]}")
        for target, as_is in zip(targets, direct, strict=True)
        if not as_is
    }
    try:
        for target, draft in moves.items():
            _start(draft, target)
        yield [moves.get(target, target) for target in targets]
        for draft in moves.values():
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        with _interrupts_deferred():
            _replace_together(moves)
    finally:
        for draft in moves.values():
            if draft.exists():
                draft.unlink()


def refuse_overwriting(paths: Iterable[PathLike], inputs: Iterable[PathLike] = ()) -> None:
    """Fail if an output is a folder, an input or another command's report.

    Worth calling before a long job.
    """
    sources = [source for source in map(Path, inputs) if source.is_file()]
    outputs = list(map(Path, paths))
    own = {output.name for output in outputs} & _RESULTS.keys()
    for path in outputs:
        if path.name == _REPORT and own:
            _refuse_mixing(path.parent, own)
        if path.is_dir():
            raise InputError(tr("cannot write {path}: it is a folder; give a file name", path=path))
        if path.exists() and any(path.samefile(source) for source in sources):
            raise InputError(
                tr("the output {path} is one of the inputs; give it another name", path=path)
            )


def _refuse_mixing(folder: Path, own: Collection[str]) -> None:
    """Fail if the folder's report is that of a command which writes none of the `own` files."""
    present = [name for name in _RESULTS if (folder / name).exists()]
    if present and set(own).isdisjoint(present) and (folder / _REPORT).exists():
        raise InputError(
            tr(
                "{folder} holds the results of `eigenlens {command}`, which would be replaced; "
                "give another folder",
                folder=folder,
                command=_RESULTS[present[0]],
            )
        )


def _replace_together(moves: dict[Path, Path]) -> None:
    """Windows cannot replace a file that is open, and then the ones before it are put back."""
    spares = {t: d.with_name(f"{d.name}.old") for t, d in list(moves.items())[:-1] if t.exists()}
    replaced: list[Path] = []
    try:
        for target, spare in spares.items():
            _duplicate(target, spare)
        for target, draft in moves.items():
            draft.replace(target)
            replaced.append(target)
    except OSError as error:
        for done in replaced:
            if done in spares:
                spares[done].replace(done)
            else:
                done.unlink()
        reason = tr(
            "cannot replace it ({cause}), so no file was changed; if it is open in another "
            "program, such as Excel, close it",
            cause=system_reason(error),
        )
        raise OSError(error.errno, reason, str(target)) from error
    finally:
        for spare in spares.values():
            spare.unlink(missing_ok=True)


def _duplicate(file: Path, spare: Path) -> None:
    try:
        spare.hardlink_to(file)
    except OSError:  # a file system without links
        shutil.copy2(file, spare)


def _start(draft: Path, target: Path) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
    except OSError as error:
        raise OSError(
            error.errno, tr("cannot write there ({cause})", cause=system_reason(error)), str(target)
        ) from error


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    caught: list[int] = []
    before = {
        number: signal.signal(number, lambda number, _: caught.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        for pending in caught:
            signal.raise_signal(pending)
