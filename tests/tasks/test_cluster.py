import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score, silhouette_score

import eigenlens as el
from benchmarks.downstream import groups
from eigenlens.tasks.cluster.api import parse_cluster
from eigenlens.tasks.cluster.fit import Silhouette


@pytest.mark.parametrize("method", ["kmeans", "dbscan"])
def test_recovers_planted_clusters_in_256_noisy_dimensions(method):
    rows, truth = groups(1000, 256, 5, seed=11)
    found = el.cluster(rows, method=method)
    assert adjusted_rand_score(truth, found.labels) > 0.95
    assert (found.n_clusters, found.k) == (5, 4)
    assert (np.diff(found.profile.sizes) <= 0).all()


def test_dbscan_follows_shapes_and_leaves_strays_out():
    rows, truth = make_moons(600, noise=0.04, random_state=0)
    found = el.cluster(np.vstack([rows, [[6, 6]]]), method="dbscan", n_components=2)
    assert adjusted_rand_score(truth, found.labels[:-1]) > 0.95
    assert found.labels[-1] == -1


def test_both_silhouettes_are_measured_in_all_the_columns():
    rows, _ = groups(200, 12, 3, seed=0)
    found = el.cluster(rows * np.arange(1, 13), 3, n_components=2)
    expected = silhouette_score((rows - rows.mean(0)) / rows.std(0), found.labels)
    assert found.with_pca.silhouette == pytest.approx(expected)
    assert found.without_pca.silhouette == pytest.approx(expected, abs=0.01)
    assert found.with_pca.silhouette_in_scores > expected + 0.1


def test_profiles_clusters_in_original_units_despite_gaps():
    rows, truth = groups(300, 6, 3, seed=0, apart=20)
    rows[np.random.default_rng(0).random(rows.shape) < 0.03] = np.nan
    rows[7] = np.nan
    frame = pd.DataFrame(rows * 1000 + 5, columns=list("abcde价"))
    found = el.cluster(frame.assign(plan=np.where(truth == 1, "gold", "basic")), 3)
    assert found.labels[7] == -1
    assert_allclose(found.profile.means, frame.groupby(found.labels).mean().loc[0:])
    gold = np.bincount(found.labels[(truth == 1) & (found.labels >= 0)]).argmax()
    assert found.profile.traits[gold][0].level == "gold"


def test_a_few_wild_rows_do_not_decide_the_count():
    rows, truth = groups(400, 3, 3, seed=0)
    found = el.cluster(np.vstack([rows, [[150, 150, 150]] * 2]), n_components=3, scale=False)
    assert adjusted_rand_score(truth, found.labels[:400]) > 0.95


@pytest.mark.parametrize("method", ["kmeans", "dbscan"])
def test_labels_every_row_of_a_table_larger_than_the_sample(method):
    rows, truth = groups(12_000, 6, 3, seed=0, apart=14)
    found = el.cluster(rows, 3 if method == "kmeans" else None, method=method, scale=False)
    assert adjusted_rand_score(truth, found.labels) > 0.95


def test_one_wide_split_does_not_hide_a_narrow_one():
    truth = np.arange(300) % 3
    centres = np.array([[0, 0], [40, 4], [40, -4]])
    rows = centres[truth] + np.random.default_rng(0).standard_normal((300, 2))
    assert adjusted_rand_score(truth, el.cluster(rows, 3, scale=False).labels) > 0.95


def test_sparse_rows_give_the_dense_answer():
    rows = np.maximum(groups(150, 8, 3, seed=0)[0], 0)
    thin, full = el.cluster(sparse.csr_array(rows), 3), el.cluster(rows, 3)
    assert adjusted_rand_score(thin.labels, full.labels) == 1
    assert_allclose(thin.profile.contrasts, full.profile.contrasts)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_clusters": 30}, "more than the 20 different rows"),
        ({"n_clusters": 1}, "from 2 to"),
        ({"method": "ward"}, "'kmeans' or 'dbscan'"),
        ({"method": "dbscan", "n_clusters": 3}, "give it a radius"),
        ({"method": "dbscan", "radius": -1}, "above 0"),
    ],
)
def test_refuses_bad_settings(settings, message):
    with pytest.raises(el.InputError, match=message):
        el.cluster(groups(20, 4, 2, seed=0)[0], **settings)


@pytest.mark.parametrize("spec", ["many", "dbscan:wide", "-3", "2.5"])
def test_names_what_the_option_takes(spec):
    with pytest.raises(el.InputError, match="auto, a count, dbscan"):
        parse_cluster(spec)


def test_the_silhouette_is_scikit_learns_with_strays_and_a_cluster_of_one():
    points, labels = groups(80, 5, 3, seed=0, apart=3)
    labels[:6], labels[6] = -1, 7
    assert Silhouette(points, 0)(labels) == pytest.approx(silhouette_score(points[6:], labels[6:]))


def test_mixed_scores_are_compared_with_numbers_and_categories_alike():
    rng = np.random.default_rng(0)
    kind = rng.integers(2, size=300)
    labels = {f"answer {name}": np.array(["no", "yes"])[kind] for name in "abc"}
    frame = pl.DataFrame({"size": rng.normal(size=300), "age": rng.normal(size=300), **labels})
    found = el.analyze(frame, method="mixed", cluster=2)["cluster"]
    assert adjusted_rand_score(kind, found.labels) == found.agreement == 1
