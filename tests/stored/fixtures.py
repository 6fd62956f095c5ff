"""What the recipes share: simulated rows, and the results of a file as numbers."""

import tempfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

import eigenlens as el
from eigenlens.cli.app import main
from eigenlens.methods.apply import transform_table
from eigenlens.persist.file import read_model
from tests.service.serving import SENSORS, simulated

HERE = Path(__file__).parent.resolve()
TAGS = {SENSORS[0]: "inlet probe"}


def training_rows():
    """600 normal rows: a time, the six `SENSORS`, and a `mode`."""
    return _with_modes(simulated(600, 1))


def new_rows():
    """40 more rows, with a fault in ten of them."""
    return _with_modes(simulated(40, 2, slice(25, 35)))


def _with_modes(records):
    frame = pl.DataFrame(records)
    return frame.with_columns(mode=np.repeat(["idle", "full"], len(frame) // 2))


def recipe(name):
    return import_module(f"tests.stored.recipes.{name}")


def fixture_results(folder):
    """What a fixture's model gives today for the fixture's rows, as arrays by name."""
    compute = getattr(recipe(folder.name), "results", results)
    found = compute(folder / "model.npz", pl.read_csv(folder / "rows.csv"))
    named = found if isinstance(found, dict) else {"results": found}
    return {name: np.asarray(values) for name, values in named.items()}


def command(*arguments):
    with suppress(SystemExit):
        main([str(argument) for argument in arguments])


def results(path, rows):
    """What a file gives for these rows, as numbers."""
    if (kind := read_model(path).kind) not in el.__all__:
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder, "out.png" if "image" in kind.lower() else "out.csv")
            command("compress", path, "--restore", "-o", out)
            if out.suffix == ".csv":
                return pl.read_csv(out).select(SENSORS).to_numpy()
            with Image.open(out) as picture:
                return np.asarray(picture, float)
    model = el.load(path)
    if kind == "Monitor":
        verdicts = model.scan(rows)
        return np.column_stack([verdicts.alarm, verdicts.statistics, verdicts.limits])
    if kind == "Forecaster":
        return model.predict(rows.drop("mode"))
    return np.asarray(model.transform(rows.select(read_model(path).columns)))


def chain_results(path, rows):
    """The columns that `transform` adds to these rows."""
    frame = transform_table(read_model(path), rows).drop(rows.columns, strict=False)
    return {
        cells.name: np.array(cells.fill_null(np.nan) if cells.dtype.is_float() else cells.to_list())
        for cells in frame
    }
