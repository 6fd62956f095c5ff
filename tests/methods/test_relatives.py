"""What every relative of PCA promises: scikit-learn's contract, names, gaps and the model file."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.utils import estimator_checks

import eigenlens as el
from tests.planted import low_rank

RELATIVES = [
    el.RobustPCA(),
    el.PrincipalComponentPursuit(),
    el.KernelPCA(),
    el.ProbabilisticPCA(),
    el.TruncatedSVD(),
    el.FactorAnalysis(),
    el.CCA(),
    el.MultiViewPCA(),
    el.MixedPCA(),
    el.LDA(),
]
each_relative = pytest.mark.parametrize("estimator", RELATIVES, ids=lambda e: type(e).__name__)
COLUMNS = ["温度", "flow", "level", "speed", "load", "dose"]


@pytest.fixture
def frame():
    return pd.DataFrame(low_rank(60, 6, 2) + 5, columns=COLUMNS, index=np.arange(60) + 100)


def fitted(estimator, frame):
    return clone(estimator).fit(frame, np.arange(len(frame)) % 3)


@each_relative
def test_passes_the_common_checks(estimator):
    results = estimator_checks.check_estimator(estimator, on_skip=None, on_fail=None)
    failed = {r["check_name"]: repr(r["exception"]) for r in results if r["status"] == "failed"}
    assert not failed
    assert sum(result["status"] == "passed" for result in results) > 35


@each_relative
@pytest.mark.parametrize(
    "check",
    [
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
    ],
)
def test_passes_the_checks_of_output_and_names(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, estimator)


@each_relative
def test_a_saved_model_scores_columns_in_any_order(estimator, frame, tmp_path):
    model = fitted(estimator, frame)
    el.save(model, tmp_path / "model.npz")
    loaded = el.load(tmp_path / "model.npz")
    assert type(loaded) is type(model)
    assert list(loaded.feature_names_in_) == COLUMNS
    assert list(loaded.get_feature_names_out()) == list(model.get_feature_names_out())
    reordered = pl.from_pandas(frame[COLUMNS[::-1]])
    np.testing.assert_allclose(loaded.transform(reordered), model.transform(frame), atol=1e-12)
    with pytest.raises(el.InputError, match="lacks: 'flow'"):
        loaded.transform(frame.drop(columns="flow"))


@each_relative
def test_an_infinite_cell_is_named(estimator, frame):
    model = fitted(estimator, frame)
    frame.loc[103, "level"] = np.inf
    for call in (model.transform, lambda bad: fitted(estimator, bad)):
        with pytest.raises(el.InputError, match=r"inf.*'level'"):
            call(frame)


@each_relative
def test_a_constant_column_changes_nothing(estimator, frame):
    if isinstance(estimator, el.TruncatedSVD | el.PrincipalComponentPursuit):
        frame["still"] = 0.0  # these two do not centre
    else:
        frame["still"] = 14.62
    scores = fitted(estimator, frame).transform(frame)
    plain = frame[COLUMNS]
    expected = fitted(estimator, plain).transform(plain)
    # Least absolute deviations are solved in a fixed number of steps, which is less exact.
    tolerance = 0.01 if isinstance(estimator, el.PrincipalComponentPursuit) else 1e-3
    np.testing.assert_allclose(scores[:, : expected.shape[1]], expected, atol=tolerance)


@each_relative
def test_gaps_move_the_scores_little(estimator, frame):
    gappy = frame.mask(np.arange(frame.size).reshape(frame.shape) % 31 == 0)
    if isinstance(estimator, el.TruncatedSVD):
        for use in (clone(estimator).fit, fitted(estimator, frame).transform):
            with pytest.raises(el.InputError, match=r"missing values .*flow.*write 0.*use PCA"):
                use(gappy)
        return
    classes = frame["flow"] > 5
    whole, partial = (clone(estimator).fit(x, classes).transform(x)[:, 0] for x in (frame, gappy))
    assert abs(np.corrcoef(whole, partial)[0, 1]) > 0.95


@each_relative
def test_a_row_of_nothing_but_gaps_is_not_scored_as_average(estimator, frame):
    if isinstance(estimator, el.TruncatedSVD):
        pytest.skip("it takes no gaps")
    frame.iloc[0] = np.nan
    model = fitted(estimator, frame)
    scores = model.transform(frame)
    assert np.isnan(scores[0]).all()
    assert np.isfinite(scores[1:]).all()
