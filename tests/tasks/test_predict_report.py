"""What a predictor's report warns of."""

import numpy as np
import polars as pl
import pytest
from sklearn.neighbors import KNeighborsRegressor

import eigenlens as el
from eigenlens.tasks.predict.report import prediction_part


@pytest.fixture
def frame():
    rows = np.random.default_rng(0).normal(size=(100, 3))
    return pl.DataFrame(rows, ["a", "b", "c"]).with_columns(y=pl.col("a") + pl.col("b"))


def findings(predictor):
    return " ".join(map(str, prediction_part(predictor).findings))


def test_a_column_that_leaps_in_one_fold_is_named(frame):
    assert "extrapolate" not in findings(el.predictor(frame, "y"))
    frame[50, "b"] = 1e4
    told = findings(el.predictor(frame, "y"))
    assert "had to extrapolate" in told
    assert "exclude='b'" in told


def test_a_model_that_a_file_cannot_hold_is_named(frame):
    told = findings(el.predictor(frame, "y", model=KNeighborsRegressor()))
    assert "cannot stand for a KNeighborsRegressor" in told
