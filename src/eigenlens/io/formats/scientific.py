"""Matrices with names beside them: MATLAB's files and AnnData's .h5ad."""

import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from eigenlens.core.blocks import Rows, is_sparse
from eigenlens.core.memory import require_memory
from eigenlens.errors import InputError, import_extra, listing
from eigenlens.io.infer.header import distinct_names
from eigenlens.messages import setting, tr
from eigenlens.table.frames import as_rows
from eigenlens.table.schema import Column, Schema
from eigenlens.table.table import Table


def matlab_table(path: Path, wanted: str | None) -> Table:
    """The variable that was asked for, else the largest matrix, or else the longest vectors."""
    arrays = {name: array for name, array in _matlab_variables(path).items() if _is_table(array)}
    if not arrays:
        raise InputError(
            tr("it holds no matrix of numbers; in MATLAB, save one, or use writetable for a table")
        )
    if wanted and wanted not in arrays:
        raise InputError(
            tr(
                "it has no matrix {wanted!r}; {sheet} takes {names}",
                wanted=wanted,
                sheet=setting("sheet"),
                names=listing(map(repr, arrays), 20),
            )
        )
    best = wanted or max(arrays, key=lambda name: np.prod(arrays[name].shape))
    if 1 in (shape := arrays[best].shape) and not is_sparse(arrays[best]):
        read = [best] if wanted else [n for n, a in arrays.items() if a.size == max(shape)]
        values, schema = np.column_stack([arrays[n].ravel() for n in read]), Schema.of(read)
    else:
        read, values, schema = [best], arrays[best], Schema.of(int(shape[1]))
    note = tr(
        "Read {names}; {sheet} picks another variable: {others}.",
        names=listing(map(repr, read)),
        sheet=setting("sheet"),
        others=listing(repr(name) for name in arrays if name not in read),
    )
    notes = (note,) if len(read) < len(arrays) and not wanted else ()
    return Table(_floats(values), schema.names(), pl.DataFrame(), schema, notes)


def anndata_table(path: Path, layer: str | None) -> Table:
    """`X` or a layer, sparse if it is stored so, with `var`'s names, and `obs` set aside."""
    with import_extra("h5py", "formats").File(path) as file:
        if not all(hasattr(file.get(part), "keys") for part in ("obs", "var")):
            raise InputError(
                tr("it is an HDF5 file, and not AnnData's .h5ad; save the table as CSV or Parquet")
            )
        if (stored := file.get(f"layers/{layer}" if layer else "X")) is None:
            raise InputError(
                tr(
                    "it has no matrix {wanted!r}; {sheet} takes {names}",
                    wanted=layer or "X",
                    sheet=setting("sheet"),
                    names=listing(map(repr, file.get("layers", ())), 20) or tr("nothing"),
                )
            )
        values, obs, var = _floats(_hdf_matrix(stored)), file["obs"], file["var"]
        genes = _annotation(var[var.attrs["_index"]]).cast(pl.String).to_list()
        keys = [obs.attrs["_index"], *obs.attrs["column-order"]]
        names = distinct_names([*genes, keys[0].strip("_"), *keys[1:]]).names
        columns, (index, *labels) = names[: len(genes)], names[len(genes) :]
        aside = pl.DataFrame(
            dict(zip([index, *labels], (_annotation(obs[k]) for k in keys), strict=True))
        )
    roles = (
        Column(index, "identifier", "index"),
        *(Column(n, "label", "annotation") for n in labels),
    )
    return Table(values, columns, aside, Schema((*roles, *map(Column, columns))))


def transposed(table: Table) -> Table:
    """A table of bare numbers the other way round."""
    schema, values = Schema.of(table.n_rows), as_rows(table.values.T)
    return replace(
        table, values=values, columns=schema.names(), aside=pl.DataFrame(), schema=schema
    )


def _matlab_variables(path: Path) -> dict[str, Any]:
    from scipy.io.matlab import MatReadError, loadmat, matfile_version

    try:
        if matfile_version(str(path))[0] < 2:
            return _unnested(loadmat(str(path)))
        with import_extra("h5py", "formats").File(path) as file:  # version 7.3, stored by column
            plain = {n: v for n, v in file.items() if getattr(v, "ndim", 0) == 2}
            return {
                n: _hdf_matrix(v).T
                for n, v in plain.items()
                if v.attrs.get("MATLAB_class") != b"char"
            }
    except (MatReadError, OSError, TypeError, zlib.error) as error:
        raise InputError(tr("it is cut short or damaged ({error})", error=error)) from None


def _unnested(variables: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a struct are variables too: run.X."""
    found = {name: array for name, array in variables.items() if not name.startswith("__")}
    for name, array in list(found.items()):
        if array.dtype.names and array.size == 1:
            found |= _unnested({f"{name}.{key}": array[key].item() for key in array.dtype.names})
    return found


def _is_table(array: Any) -> bool:
    return bool(array.ndim == 2 and array.dtype.kind in "fiub" and np.prod(array.shape) > 1)


def _floats(values: Any) -> Rows:
    return as_rows(values if values.dtype.kind == "f" else values.astype(np.float64))


def _hdf_matrix(stored: Any) -> Any:
    cells = stored["data"] if hasattr(stored, "keys") else stored
    require_memory(16 * cells.size, tr("reading it"), tr("use fewer rows"))
    if cells is stored:
        return stored[()]
    from scipy.sparse import csc_array, csr_array

    kind = csc_array if stored.attrs["encoding-type"] == "csc_matrix" else csr_array
    parts = tuple(stored[part][()] for part in ("data", "indices", "indptr"))
    matrix = kind(parts, shape=tuple(stored.attrs["shape"]))
    matrix.check_format(full_check=True)
    return matrix


def _annotation(stored: Any) -> pl.Series:
    """A column of `obs` or `var`: plain, categorical, or with a mask of missing values."""
    if not hasattr(stored, "keys"):
        return pl.Series(stored.asstr()[()].tolist() if stored.dtype.kind in "OS" else stored[()])
    if "codes" in stored:
        codes = pl.Series(stored["codes"][()]).cast(pl.Int64).replace(-1, None)
        return _annotation(stored["categories"]).gather(codes)
    return _annotation(stored["values"]).scatter(np.flatnonzero(stored["mask"][()]), None)
