"""Whatever `analyze` fits, its model file applies: `transform` writes what scores.csv had."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import eigenlens as el
from tests.stored.fixtures import command

COMBINATIONS = [
    {"rotate": "promax", "cluster": 3},
    {"cluster": "dbscan", "scale": False},
    {"method": "robust", "cluster": 2},
    {"method": "probabilistic"},
    {"method": "cca", "views": ["a,b", "c,d"]},
    {"method": "mixed", "cluster": 2},
    {"method": "lda", "target": "kind", "n_components": 1},
]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    rng = np.random.default_rng(0)
    kind = rng.integers(2, size=90)
    hidden = rng.normal(size=(90, 2)) + 3 * kind[:, None]
    values = 20 + hidden @ rng.normal(size=(2, 6)) + 0.2 * rng.normal(size=(90, 6))
    values[[3, 40], [1, 3]] = np.nan
    frame = pl.DataFrame(values, schema=list("abcdef"), nan_to_null=True).with_columns(
        name=pl.Series([f"item {i}" for i in range(90)]),
        kind=np.array(["low", "high"])[kind],
        y=hidden @ [1.0, -2.0] + 0.1 * rng.normal(size=90),
    )
    frame.write_csv(path := tmp_path_factory.mktemp("chain") / "rows.csv")
    return path


def transformed(folder, rows):
    command("transform", folder / "model.npz", rows, "-o", folder / "again.csv")
    return pl.read_csv(folder / "again.csv")


@pytest.mark.parametrize("options", COMBINATIONS, ids=str)
def test_transform_writes_what_scores_csv_had_and_one_row_alone_the_same(file, tmp_path, options):
    analysis = el.analyze(file, **{"n_components": 2} | options)
    el.save(analysis, tmp_path / "model.npz")
    assert_frame_equal(transformed(tmp_path, file), analysis.scores, rel_tol=1e-9)
    assert_frame_equal(analysis.transform(file), analysis.scores, rel_tol=1e-9)

    pl.read_csv(file)[40].write_csv(tmp_path / "one.csv")
    assert_frame_equal(transformed(tmp_path, tmp_path / "one.csv"), analysis.scores[40])


def test_a_row_far_from_the_training_rows_is_flagged(file):
    rows = pl.read_csv(file).head(2).with_columns(a=pl.col("a") + np.array([0, 50]))
    assert el.analyze(file, 2).transform(rows)["outside"].to_list() == [False, True]
