import json
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import settings

from eigenlens.cli.app import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's data. Without it tests skip; a file missing from it fails."""
    if "EIGENLENS_DATA" not in os.environ:
        pytest.skip("EIGENLENS_DATA is not set")
    return Path(os.environ["EIGENLENS_DATA"]).resolve()


@pytest.fixture(scope="session")
def reference(shared):
    """Read a file of R's inputs or results: a CSV as a frame, JSON with its matrices as arrays."""
    import pandas as pd

    def matrix(node):
        return np.array(node["values"], float) if {"values", "columns"} <= node.keys() else node

    def read(name):
        path = shared / "reference" / name
        if path.suffix == ".csv":
            return pd.read_csv(path, index_col=0)
        return json.loads(path.read_text(encoding="utf-8"), object_hook=matrix)

    return read


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return command
