"""Files that a release wrote keep opening, and keep giving their results."""

import re

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from eigenlens.errors import MissingExtraError
from eigenlens.persist.names import STORED
from tests.stored.fixtures import HERE, fixture_results, recipe, results

FIXTURES = sorted(path.parent for path in HERE.glob("model_*/*/model.npz"))


@pytest.mark.parametrize("path", sorted(HERE.glob("model_1/*.npz")), ids=lambda path: path.stem)
def test_a_format_1_model_gives_its_results(path):
    try:
        found = results(path, pl.read_csv(path.with_name("rows.csv")))
    except MissingExtraError as error:
        pytest.skip(str(error))
    with np.load(path.with_name("results.zip")) as known:
        tolerance = {"lstm": 1e-4, "pursuit": 1e-4, "picture": 1}.get(path.stem, 1e-7)
        assert_allclose(found, known[path.stem], rtol=1e-7, atol=tolerance)


@pytest.mark.parametrize("folder", FIXTURES, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_fixture_gives_its_results(folder):
    try:
        found = fixture_results(folder)
    except MissingExtraError as error:
        pytest.skip(str(error))
    tolerance = getattr(recipe(folder.name), "TOLERANCE", 1e-7)
    with np.load(folder / "results.npz") as known:
        assert known.files
        for name, expected in known.items():
            if expected.dtype.kind == "f":
                assert_allclose(found[name], expected, rtol=1e-7, atol=tolerance, err_msg=name)
            else:
                assert_array_equal(found[name], expected, err_msg=name)


def test_every_recipe_has_been_written():
    recipes = {path.stem for path in HERE.glob("recipes/*.py")}
    assert recipes == {folder.name for folder in FIXTURES}


def test_every_stored_type_is_in_a_frozen_file():
    texts = [path.read_text(encoding="utf-8") for path in HERE.glob("state_*/state.sql")]
    for path in (*HERE.glob("model_1/*.npz"), *HERE.glob("model_*/*/model.npz")):
        with np.load(path) as file:
            texts.append(file["eigenlens"].tobytes().decode())
    assert set(re.findall(r'"type": "(\w+)"', "".join(texts))) == STORED.keys()
