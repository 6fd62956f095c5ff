"""Freeze a model file with its results: `python -m tests.stored.write NAME`.

The recipe is the module `recipes/NAME.py`, and the fixture the folder `model_<format>/NAME`. A
recipe defines the first of these, and may define the others:

- `write(path)` fits a model and saves it there.
- `rows()` gives the polars frame to be scored. The default is `fixtures.new_rows`.
- `results(path, rows)` gives an array, or arrays by name. The default is `fixtures.results`.
- `TOLERANCE` is the absolute error allowed in floats. The default is 1e-7.

A fixture that has been released is never written again.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

from eigenlens.persist.file import FORMAT_VERSION
from tests.stored.fixtures import HERE, fixture_results, new_rows, recipe


def write_fixture(name):
    folder = HERE / f"model_{FORMAT_VERSION}" / name
    if folder.exists():
        sys.exit(f"{folder} exists; if no release holds it, delete it and try again")
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, name)
        draft.mkdir()
        recipe(name).write(draft / "model.npz")
        getattr(recipe(name), "rows", new_rows)().write_csv(draft / "rows.csv")
        np.savez_compressed(draft / "results.npz", allow_pickle=False, **fixture_results(draft))
        shutil.copytree(draft, folder)


if __name__ == "__main__":
    for name in sys.argv[1:] or sys.exit(__doc__):
        write_fixture(name)
