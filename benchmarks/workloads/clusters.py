"""Fitting a Dask array."""

from importlib.util import find_spec

from benchmarks.harness import OURS, Trial, Workload
from benchmarks.tables import power_law
from benchmarks.workloads.core import judged
from eigenlens import PCA


def dask_array(seed: int) -> Trial:
    import dask.array as da
    from dask_ml.decomposition import PCA as PeerPCA

    rows = power_law(1_000_000, 128, seed)
    array = da.from_array(rows, chunks=(100_000, -1)).persist()
    contenders = {OURS: lambda: PCA(16).fit(array), "dask-ml": lambda: PeerPCA(16).fit(array)}
    return judged(contenders, rows)


WORKLOADS = [Workload("Dask array 1,000,000 x 128, k 16", 5, dask_array)]
if not find_spec("dask_ml"):
    WORKLOADS = []
