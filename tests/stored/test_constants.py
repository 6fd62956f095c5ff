"""A saved monitor holds the constants that its limits were calibrated with."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import eigenlens as el
from tests.stored.fixtures import HERE, training_rows

RETUNED = {
    "ADAPT_STEP": 5,
    "CAP": 3.0,
    "FLOOR": 1e-3,
    "LEVEL_WEIGHT": 0.3,
    "MAX_DEVIATIONS": 50.0,
    "RIDGE": 0.1,
    "ROUNDING_TOLERANCE": 0.1,
    "SENSOR_WEIGHT": 0.4,
    "SUSTAINED_WEIGHT": 0.2,
}
STORED = [HERE / "model_1" / "monitor.npz", HERE / "model_2" / "monitor" / "model.npz"]
SCRIPT = """
import json, sys
import eigenlens as el

training, new, *paths = sys.argv[1:]
monitors = [el.Monitor().fit(training), *map(el.load, paths)]
print(json.dumps([monitor.scan(new).statistics.tolist() for monitor in monitors]))
"""


@pytest.fixture
def retuned_source(tmp_path):
    """A copy of the package in which every constant has another value."""
    package = shutil.copytree(Path(el.__file__).parent, tmp_path / "source" / "eigenlens")
    changed = []
    for path in (package / "monitor").rglob("*.py"):
        text = path.read_text("utf-8")
        for name, value in RETUNED.items():
            text, count = re.subn(rf"^{name} = \S+", f"{name} = {value}", text, flags=re.MULTILINE)
            changed += [name] * count
        path.write_text(text, "utf-8")
    assert sorted(changed) == sorted(RETUNED)
    return package.parent


def test_new_defaults_change_a_new_fit_and_no_stored_monitor(retuned_source, tmp_path):
    training, new = tmp_path / "training.csv", tmp_path / "new.csv"
    training_rows().write_csv(training)
    rows = pl.read_csv(HERE / "model_1" / "rows.csv")
    rows[37, "level"] = 1e3  # past the retuned clip
    rows.write_csv(new)
    printed = subprocess.check_output(
        [sys.executable, "-c", SCRIPT, training, new, *STORED],
        env=os.environ | {"PYTHONPATH": str(retuned_source)},
    )
    refitted, *reloaded = json.loads(printed)
    assert not np.allclose(refitted, el.Monitor().fit(training).scan(new).statistics, rtol=0.01)
    for path, statistics in zip(STORED, reloaded, strict=True):
        assert_allclose(statistics, el.load(path).scan(new).statistics, rtol=1e-9)
