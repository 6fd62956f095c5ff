"""The model file: an `.npz` of plain arrays with one JSON entry (docs/model-format.md)."""

import hashlib
import json
import math
import os
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np

from eigenlens.errors import InputError
from eigenlens.io.atomic import PathLike, replacing
from eigenlens.messages import tr
from eigenlens.persist.codec import Arrays, UnknownNameError, decode, encode
from eigenlens.persist.model import Model

FORMAT_VERSION = 2
MAX_UNPACKED_BYTES = 8 << 30
_MAX_DESCRIPTION_BYTES = 256 << 20
_DESCRIPTION = "eigenlens"


def write_model(model: Model, path: PathLike) -> None:
    """Save atomically, under exactly this name."""
    with replacing(path) as draft, draft.open("wb") as file:
        dump_model(model, file)


def dump_model(model: Model, file: IO[bytes], *, compress: bool = False) -> None:
    """Write to an open file."""
    arrays: Arrays = {}
    tree = encode(model, arrays)
    if (size := sum(array.nbytes for array in arrays.values())) > MAX_UNPACKED_BYTES - (1 << 28):
        raise InputError(
            tr("the model takes {size:.1f} GiB, and a file holds under 8 GiB", size=size / 2**30)
        )
    description = {"format": FORMAT_VERSION, "sha256": _digest(tree, arrays), "model": tree}
    arrays[_DESCRIPTION] = np.frombuffer(json.dumps(description).encode(), np.uint8)
    (np.savez_compressed if compress else np.savez)(file, allow_pickle=False, **arrays)


def read_model(source: PathLike | IO[bytes], *kinds: str) -> Model:
    """Open a model file, and with `kinds` insist that it holds one of those."""
    name = getattr(source, "name", tr("the data")) if hasattr(source, "read") else source
    try:
        with zipfile.ZipFile(source) as archive:
            model = _unpack(archive, name)
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError):
        raise
    except zipfile.BadZipFile as error:
        raise InputError(
            tr("{name} is not an eigenlens model, or is cut short or damaged", name=name)
        ) from error
    except UnknownNameError as error:
        raise InputError(
            tr(
                "{name} holds {entry}, which a newer eigenlens wrote; upgrade this one to open it",
                name=name,
                entry=error,
            )
        ) from error
    except _DAMAGE as error:
        raise InputError(
            tr("{name} is damaged and cannot be opened; restore it or fit again", name=name)
        ) from error
    if kinds and model.kind not in kinds:
        raise InputError(
            tr(
                "{name} holds a {kind} model, and this needs a {wanted}",
                name=name,
                kind=model.kind,
                wanted=" / ".join(kinds),
            )
        )
    return model


def is_model_file(source: Any) -> bool:
    """A table can be an `.npz` too, so look for the model's own entry."""
    if not (
        isinstance(source, str | os.PathLike)
        and Path(source).is_file()
        and zipfile.is_zipfile(source)
    ):
        return False
    with zipfile.ZipFile(source) as archive:
        return f"{_DESCRIPTION}.npy" in archive.namelist()


_DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    EOFError,
    OSError,
    RuntimeError,
    SyntaxError,
    zlib.error,
)


def _unpack(archive: zipfile.ZipFile, name: object) -> Model:
    entries = {entry.filename.removesuffix(".npy"): entry for entry in archive.infolist()}
    if _DESCRIPTION not in entries:
        raise InputError(
            tr(
                "{name} is not an eigenlens model: it has no '{entry}' entry",
                name=name,
                entry=_DESCRIPTION,
            )
        )
    too_long = entries[_DESCRIPTION].file_size > _MAX_DESCRIPTION_BYTES
    if too_long or sum(entry.file_size for entry in entries.values()) > MAX_UNPACKED_BYTES:
        raise InputError(
            tr("{name} unpacks past the limit of 8 GiB of arrays and 256 MiB of text", name=name)
        )
    description = json.loads(_array(archive, entries.pop(_DESCRIPTION)).tobytes())
    if description["format"] > FORMAT_VERSION:
        raise InputError(
            tr(
                "{name} is in format {found}, from a newer eigenlens; this one reads up to "
                "format {latest}, so upgrade it",
                name=name,
                found=description["format"],
                latest=FORMAT_VERSION,
            )
        )
    arrays = {key: _array(archive, entry) for key, entry in entries.items()}
    if _digest(description["model"], arrays) != description["sha256"]:
        raise InputError(
            tr("{name} was altered after it was saved; restore it or fit again", name=name)
        )
    model = decode(description["model"], arrays)
    if not isinstance(model, Model):
        raise TypeError("the file's root is no model")
    return model


def _array(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> np.ndarray:
    """Read one entry, having checked that its header asks for no more memory than it holds."""
    with archive.open(entry) as file:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        if math.prod(shape) * dtype.itemsize != entry.file_size - file.tell():
            raise ValueError("the array's size is not the entry's")
        file.seek(0)
        return np.asarray(np.lib.format.read_array(file, allow_pickle=False))


def _digest(tree: Any, arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(tree).encode())
    for key, array in sorted(arrays.items()):
        digest.update(f"{key}{array.dtype.str}{array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
