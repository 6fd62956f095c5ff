"""Files that a release wrote keep opening, and keep giving their results."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from eigenlens.errors import MissingExtraError
from eigenlens.persist.names import STORED
from tests.stored.write import results

HERE = Path(__file__).parent


@pytest.mark.parametrize(
    "path", sorted(HERE.glob("model_*/*.npz")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_a_stored_model_gives_its_results(path):
    try:
        found = results(path, pl.read_csv(path.with_name("rows.csv")))
    except MissingExtraError as error:
        pytest.skip(str(error))
    with np.load(path.with_name("results.zip")) as known:
        tolerance = {"lstm": 1e-4, "pursuit": 1e-4, "picture": 1}.get(path.stem, 1e-7)
        assert_allclose(found, known[path.stem], rtol=1e-7, atol=tolerance)


def test_every_stored_type_is_in_a_frozen_file():
    texts = [path.read_text(encoding="utf-8") for path in HERE.glob("state_*/state.sql")]
    for path in HERE.glob("model_*/*.npz"):
        with np.load(path) as file:
            texts.append(file["eigenlens"].tobytes().decode())
    assert set(re.findall(r'"type": "(\w+)"', "".join(texts))) == STORED.keys()
