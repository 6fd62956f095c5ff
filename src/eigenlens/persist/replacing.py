"""Keep a command from writing its model over work that fitting again would not bring back."""

from pathlib import Path

from eigenlens.errors import InputError
from eigenlens.io.atomic import PathLike
from eigenlens.messages import tr
from eigenlens.persist.file import read_model

_OWN_JOBS = {"Monitor", "Forecaster"}


def refuse_replacing(path: PathLike, kind: str = "") -> None:
    """Fail if the file holds anything but a model of the same job without accepted versions.

    `kind` is that of the new model, if it is a monitor or a forecaster.
    """
    if not Path(path).is_file() or not Path(path).stat().st_size:
        return
    try:
        old = read_model(path)
    except InputError as error:
        raise InputError(
            tr(
                "{path} exists, and is no model that this eigenlens can open, so it is not "
                "replaced; give another name, or delete it",
                path=path,
            )
        ) from error
    if old.kind != kind and {old.kind, kind} & _OWN_JOBS:
        raise InputError(
            tr(
                "{path} holds a {kind} model, which would be lost; give another name, or delete it",
                path=path,
                kind=old.kind,
            )
        )
    if old.kind == "Monitor" and len(versions := old.fitted.versions) > 1:
        raise InputError(
            tr(
                "{path} holds a monitor with {n_versions} versions, which would be lost; give "
                "another name, or delete it",
                path=path,
                n_versions=len(versions),
            )
        )
