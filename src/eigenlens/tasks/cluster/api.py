"""`cluster`, and its part in an analysis."""

from dataclasses import replace
from functools import partial
from typing import Any

from eigenlens.core.blocks import Floats, Rows, dense
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.rules import USUAL_SHARE, NComponents, reach_share
from eigenlens.errors import InputError, naming
from eigenlens.io.read import load_table
from eigenlens.messages import setting, tr
from eigenlens.methods.base import seed_of
from eigenlens.methods.in_memory import model_of
from eigenlens.methods.interface import Embedding
from eigenlens.methods.mixed.fit import MixedFit
from eigenlens.persist.model import Model
from eigenlens.preprocess.options import TreatmentSpec, parse_treatments
from eigenlens.preprocess.tables import fit_to_table, treat_table
from eigenlens.preprocess.treatments import Treatments, untreat
from eigenlens.report.language import in_language
from eigenlens.report.notebook import row_index
from eigenlens.table.categories import table_rows
from eigenlens.table.table import Table
from eigenlens.tasks.cluster.profile import profile
from eigenlens.tasks.cluster.result import Clustering, ClusterParams, above_noise, cluster_scores

_MAX_COMPONENTS = 50


@in_language
def cluster(
    X: Any,
    n_clusters: int | None = None,
    *,
    method: str = "kmeans",
    radius: float | None = None,
    n_components: NComponents = None,
    scale: bool = True,
    preprocess: TreatmentSpec = None,
    random_state: Any = 0,
    lang: str | None = None,
) -> Clustering:
    """Cluster the rows of an array, frame or file on their scores; the result has `.labels`.

    Parameters
    ----------
    n_clusters : how many k-means finds; None takes the count with the best silhouette
    method : "kmeans" or "dbscan"
    radius : DBSCAN's, in the scores' units; None suggests one from the neighbour distances
    n_components : a count, a share or a rule's name; None keeps 90% of the variance in at least
        two components, or, where that takes over ten, those of them that stand above the noise
    scale : divide each column by its standard deviation
    preprocess : steps to apply first, such as "log"
    lang : "en" or "zh", which the result keeps; by default `EIGENLENS_LANG`, else the system's

    Returns
    -------
    A `Clustering`: each row's cluster, the clusters' profile, and their quality.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> cluster(load_wine().data).profile.sizes
    array([65, 62, 51])
    """
    params = ClusterParams(method, n_clusters, radius, seed_of(random_state))
    table = load_table(X, keep_constant=True)
    treatments = fit_to_table(parse_treatments(preprocess), table)
    treated = treat_table(treatments, table)
    with naming(table.columns):
        rows = treated.values
        axes = (
            _usual_axes(rows, scale)
            if n_components is None
            else fit_pca(rows, n_components, scale=scale)
        )
        found = cluster_scores(treated, axes.scores(rows), params, scale=scale)
    found = replace(found, index=row_index(X, table.n_rows, table.places))
    found = _in_own_units(found, treated, treatments)
    return _with_model(found, model_of("PCA", axes, table, scale=scale), treatments)


def cluster_embedding(
    table: Table,
    embedding: Embedding[object],
    spec: int | str,
    treatments: Treatments,
    *,
    scale: bool,
) -> Clustering:
    """Cluster an analysis' scores as `--cluster` asks. Of a PCA, only those above the noise."""
    scores, model = embedding.scores, embedding.model
    if fit := embedding.plain_pca:
        scale = fit.scale is not None
        scores = scores[:, : above_noise(table.values, fit.k, scale=scale)]
    coded = partial(_coded, model) if model and isinstance(model.fitted, MixedFit) else None
    found = cluster_scores(table, scores, parse_cluster(spec), scale=scale, coded=coded)
    found = _in_own_units(found, table, treatments)
    return _with_model(found, model, treatments) if model else found


def parse_cluster(spec: object) -> ClusterParams:
    """Read `--cluster`: auto, a count, dbscan or dbscan:RADIUS.

    >>> parse_cluster("4").count, parse_cluster("DBSCAN:0.5").radius
    (4, 0.5)
    """
    text = str(spec).strip().lower()
    method, _, value = (f"kmeans:{text}" if text.isdigit() else text).partition(":")
    try:
        if method == "dbscan":
            return ClusterParams(method, radius=float(value) if value else None)
        if method in ("auto", "kmeans", "k-means", "true"):
            return ClusterParams(count=int(value) if value else None)
    except InputError:
        raise
    except ValueError:
        pass
    raise InputError(
        tr(
            "{cluster} takes auto, a count, dbscan or dbscan:RADIUS; got {given!r}",
            cluster=setting("cluster"),
            given=spec,
        )
    )


def _in_own_units(found: Clustering, treated: Table, treatments: Treatments) -> Clustering:
    """A segment is known by its spending, and not by the logarithm of that."""
    if not treatments or not all(treatment.by_cell for treatment in treatments):
        return found
    raw = replace(treated, values=untreat(treatments, dense(treated.values), treated.columns))
    return replace(found, profile=profile(raw, found.labels, found.grouping.count))


def _with_model(found: Clustering, model: Model, treatments: Treatments) -> Clustering:
    return replace(found, model=replace(model, preprocessing=treatments, steps=(found.grouping,)))


def _coded(model: Model, table: Table) -> Floats:
    mixed: MixedFit = model.fitted
    return mixed.standardise(table_rows(table, model.columns or (), mixed.categorical))


def _usual_axes(rows: Rows, scale: bool) -> Decomposition:
    """One wide split can hold nearly all the variance, and a second score shows the others."""
    axes = fit_pca(rows, min(_MAX_COMPONENTS, *rows.shape), scale=scale)
    k = reach_share(axes.variances, axes.total_variance, USUAL_SHARE) or axes.k
    return axes.truncated(above_noise(rows, min(max(k, 2), axes.k), scale=scale))
