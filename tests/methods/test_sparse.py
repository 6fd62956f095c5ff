import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import decomposition

from eigenlens import PCA, InputError, SparsePCA
from tests.planted import low_rank


def blocks(seed):
    """Three factors of about one strength, each behind four of 20 columns."""
    random = np.random.default_rng(seed)
    rows = random.normal(0, 0.5, (400, 20))
    rows[:, :12] += np.repeat(random.normal(size=(400, 3)), 4, axis=1)
    return rows + 50


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("sparsity", [{"n_nonzero": 4}, {"alpha": 4.0}])
def test_planted_groups_of_variables_are_found(seed, sparsity):
    found = SparsePCA(3, **sparsity).fit(blocks(seed)).components_
    assert sorted(np.flatnonzero(row).tolist() for row in found) == (
        np.arange(12).reshape(3, 4).tolist()
    )


@pytest.mark.parametrize("shape", [(120, 15), (12, 30)])
def test_the_objective_is_no_worse_than_scikit_learns(shape):
    rows = low_rank(*shape, 4)
    theirs = decomposition.SparsePCA(3, alpha=2, method="cd", random_state=0).fit(rows)
    assert SparsePCA(3, alpha=2).fit(rows).objective_ <= theirs.error_[-1] * (1 + 1e-6)


def test_each_variance_is_what_a_score_adds_to_those_before_it():
    rows = low_rank(200, 10, 2) + 7
    sparse = SparsePCA(4, n_nonzero=3, scale=True).fit(rows)
    scores = sparse.transform(rows)
    assert_allclose(scores, (rows - rows.mean(0)) / rows.std(0, ddof=1) @ sparse.components_.T)
    for j, variance in enumerate(sparse.explained_variance_):
        earlier = scores[:, :j]
        added = scores[:, j] - earlier @ np.linalg.lstsq(earlier, scores[:, j])[0]
        assert variance == pytest.approx(added.var(ddof=1))
    assert sparse.explained_variance_.sum() < PCA(4, scale=True).fit(rows).explained_variance_.sum()


def test_without_a_penalty_it_rebuilds_as_pca_does():
    rows = low_rank(100, 8, 3) + 5
    sparse, plain = SparsePCA(3, alpha=0).fit(rows), PCA(3).fit(rows)
    assert_allclose(sparse.explained_variance_, plain.explained_variance_)
    assert_allclose(*(m.inverse_transform(m.transform(rows)) for m in (sparse, plain)))


def test_missing_values_leave_the_groups():
    rows = blocks(0)
    rows[np.random.default_rng(1).random(rows.shape) < 0.05] = np.nan
    sparse = SparsePCA(3, n_nonzero=4).fit(rows)
    assert np.flatnonzero(sparse.components_.any(axis=0)).tolist() == list(range(12))
    assert np.isfinite(sparse.transform(rows)).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"alpha": 1, "n_nonzero": 2}, "not both"),
        ({"alpha": 1e9}, "leaves no variable"),
        ({"n_nonzero": 21}, "from 1 to 20"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(InputError, match=message):
        SparsePCA(2, **settings).fit(blocks(0))


def test_the_command(run):
    pd.DataFrame(blocks(0)).add_prefix("v").to_csv("a.csv", index=False)
    outcome = run(
        *[
            "analyze",
            "a.csv",
            "--method",
            "sparse",
            "-k",
            "3",
            "--nonzero",
            "4",
            "-o",
            "out",
            "--json",
        ]
    )
    assert outcome.json["sparse"]["n_nonzero"] == [4, 4, 4]
    assert (pd.read_csv("out/loadings.csv").iloc[12:, 1:] == 0).all(axis=None)
