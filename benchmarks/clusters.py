"""`python -m benchmarks.clusters dask|spark`: growth with the rows on Dask, and Spark's own PCA."""

import os
import pickle
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from eigenlens import PCA
from eigenlens.core.moments import Moments


def timed(run: Callable[[], Any], rounds: int = 2) -> tuple[float, Any]:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
    return min(times), result


def on_dask() -> None:
    import dask.array as da
    from distributed import Client

    settings = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": "500MB"}
    with Client(n_workers=2, threads_per_worker=1, **settings):
        for n_rows, n_columns in [
            (800_000, 128),
            (2_400_000, 128),
            (8_000_000, 128),
            (400_000, 1000),
        ]:
            chunks = (6_400_000 // n_columns, -1)
            array = da.random.default_rng(0).random((n_rows, n_columns), chunks=chunks)
            seconds, _ = timed(lambda array=array: PCA(16).fit(array))
            moved = len(pickle.dumps(Moments.of(np.eye(2, n_columns))))
            print(
                f"{n_rows:,} x {n_columns:,} ({array.nbytes / 1e9:.1f} GB): {seconds:.2f} s, "
                f"{n_rows / seconds:,.0f} rows/s; {moved:,} bytes a partition"
            )


def on_spark() -> None:
    from pyspark.ml import feature
    from pyspark.sql import SparkSession, functions

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    builder = SparkSession.builder.master("local[2]").config("spark.driver.memory", "6g")
    spark = builder.config("spark.ui.enabled", "false").getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    for n_rows, n_columns in [(1_000_000, 128), (100_000, 512)]:
        columns = [(functions.randn(j) / (j + 1)).alias(f"x{j}") for j in range(n_columns)]
        frame = spark.range(n_rows, numPartitions=4).select(*columns).cache()
        frame.count()
        vectors = feature.VectorAssembler(inputCols=frame.columns, outputCol="v").transform(frame)
        theirs, peer = timed(lambda vectors=vectors: feature.PCA(k=16, inputCol="v").fit(vectors))
        ours, pca = timed(lambda frame=frame: PCA(16).fit(frame))
        apart = np.abs(pca.explained_variance_ratio_ / peer.explainedVariance.toArray() - 1).max()
        print(
            f"{n_rows:,} x {n_columns}: eigenlens {ours:.2f} s, MLlib {theirs:.2f} s, "
            f"{theirs / ours:.1f}x; shares differ by {apart:.1g}"
        )
        frame.unpersist()
    spark.stop()


if __name__ == "__main__":
    {"dask": on_dask, "spark": on_spark}[sys.argv[1]]()
