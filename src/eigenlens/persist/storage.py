"""`save` and `load`."""

from typing import Any, Protocol

import eigenlens
from eigenlens.errors import InputError
from eigenlens.io.atomic import PathLike
from eigenlens.messages import tr
from eigenlens.persist.file import read_model, write_model
from eigenlens.persist.model import Model


class Saveable(Protocol):
    """A fitted object that can describe itself; its class has a `from_model` to undo that."""

    def to_model(self) -> Model: ...


def save(fitted: Saveable, path: PathLike) -> None:
    """Write a fitted estimator, monitor or analysis to one `.npz` file, atomically.

    The file holds the preprocessing, the column names and the model, and no pickle.

    Parameters
    ----------
    fitted : estimator, Monitor or Analysis
    path : str or path
        The file's exact name; no suffix is added.
    """
    if not hasattr(fitted, "to_model"):
        raise InputError(
            tr("save takes a fitted eigenlens model, and got a {kind}", kind=type(fitted).__name__)
        )
    write_model(fitted.to_model(), path)


def load(path: PathLike) -> Any:
    """Open a file that `save` or a command wrote, as the class that it was fitted with.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    estimator, Monitor or RollingPCA
        Fitted, and ready for raw rows.
    """
    return restore(read_model(path))


def restore(model: Model) -> Any:
    """Return the public object that a model describes."""
    kind: Any = getattr(eigenlens, model.kind) if model.kind in eigenlens.__all__ else None
    if model.kind.startswith("compressed "):
        raise InputError(
            tr("the file holds a {kind} model, which only the command can open", kind=model.kind)
        )
    if not hasattr(kind, "from_model"):
        raise InputError(
            tr(
                "the file holds a {kind} model, which a newer eigenlens wrote; upgrade this one "
                "to open it",
                kind=model.kind,
            )
        )
    return kind.from_model(model)
