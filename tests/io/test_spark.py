"""Against a real local Spark session."""

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import eigenlens as el
from tests.planted import by_svd, low_rank

sql = pytest.importorskip("pyspark.sql")
pytestmark = [
    pytest.mark.xdist_group("spark"),
    pytest.mark.filterwarnings("ignore:::pyspark", "ignore::ResourceWarning"),
    pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning"),
]

ROWS = low_rank(1500, 6, 3) + 1.7e9
NAMES = ["入口温度", "TI.101", "a b", "x`y", "e", "f"]


@pytest.fixture(scope="module")
def spark():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        builder = sql.SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
        builder = builder.config("spark.sql.execution.arrow.maxRecordsPerBatch", "400")
        session = builder.config("spark.sql.shuffle.partitions", "2").getOrCreate()
        yield session
        session.stop()


def frame_of(spark, rows, names=NAMES):
    parts = [[], rows[:1].tolist(), rows[1:1100].tolist(), [], rows[1100:].tolist()]
    cells = [[[None if np.isnan(x) else x for x in row] for row in part] for part in parts]
    schema = sql.types.StructType([sql.types.StructField(n, sql.types.DoubleType()) for n in names])
    return spark.createDataFrame(
        spark.sparkContext.parallelize(cells, 5).flatMap(list), schema
    ).cache()


@pytest.fixture(scope="module")
def frame(spark):
    return frame_of(spark, ROWS)


@pytest.mark.parametrize("scale", [False, True])
def test_uneven_and_empty_partitions_with_an_offset(frame, scale):
    values, axes = by_svd(ROWS, scale)
    pca = el.PCA("mle", scale=scale).fit(frame)
    assert list(pca.feature_names_in_) == NAMES
    assert_allclose(pca.explained_variance_[:3], values[:3], rtol=1e-9)
    assert_allclose(pca.components_[:3], axes[:3], atol=1e-9)


def test_many_results_are_merged_on_the_executors(frame, monkeypatch):
    monkeypatch.setattr("eigenlens.io.distributed.spark._DRIVER_BYTES", 0)
    monkeypatch.setattr("eigenlens.io.distributed.spark._FAN_IN", 3)
    collected, collect = [], type(frame).collect
    monkeypatch.setattr(
        type(frame), "collect", lambda f: collected.append(collect(f)) or collected[-1]
    )
    assert_allclose(el.PCA().fit(frame).explained_variance_, by_svd(ROWS)[0], rtol=1e-9)
    assert [len(rows) for rows in collected] == [2]


def test_transform_adds_the_scores(frame, tmp_path):
    el.save(el.PCA(2).fit(pd.DataFrame(ROWS, columns=NAMES).iloc[:, ::-1]), tmp_path / "m.npz")
    pca = el.load(tmp_path / "m.npz")
    scored = pca.transform(frame.withColumn("site", sql.functions.lit("north")))
    assert scored.columns == [*NAMES, "site", "PC1", "PC2"]
    expected = (ROWS[:, ::-1] - pca.mean_) @ pca.components_.T
    assert_allclose([row[-2:] for row in scored.collect()], expected, atol=1e-9)


def test_weights_and_nulls(spark):
    rows, weights = ROWS - 1.7e9, np.arange(1500) % 3
    rows[::500, 2] = np.nan
    frame = frame_of(spark, np.column_stack([rows, weights]), [*NAMES, "w"])
    found = el.PCA(3).fit(frame, sample_weight="w").explained_variance_
    assert_allclose(
        found, el.PCA(3).fit(rows, sample_weight=weights).explained_variance_, rtol=1e-9
    )


def test_bad_input_gets_our_own_error(frame):
    with pytest.raises(el.InputError, match="do not hold numbers: 'site'"):
        el.PCA().fit(frame.withColumn("site", sql.functions.lit("north")))
    with pytest.raises(el.InputError, match=r"infinite .* 'e'"):
        el.PCA().fit(frame.withColumn("e", sql.functions.lit(float("inf"))))


def test_a_round_trip_beside_columns_that_spark_would_trip_on(frame):
    awkward = frame.selectExpr(
        "*", "7 as pc1", "interval '1-2' year to month as age", "make_interval(1, 0, 0, 2) as a"
    )
    pca = el.PCA().fit(frame)
    rebuilt = pca.inverse_transform(pca.transform(awkward))
    assert rebuilt.columns[:4] == ["pc1_input", "age", "a", "PC1"]
    assert rebuilt.schema["age"].dataType == awkward.schema["age"].dataType
    assert tuple(rebuilt.selectExpr("pc1_input", "string(age)", "string(a)").first()) == tuple(
        awkward.selectExpr("pc1", "string(age)", "string(a)").first()
    )
    found = [row[-6:] for row in rebuilt.drop("age", "a").collect()]
    assert_allclose(found, ROWS, rtol=1e-14)


CONNECT = """
import json, socket
from pyspark.sql import SparkSession
import eigenlens as el

with socket.socket() as probe:
    probe.bind(("127.0.0.1", 0))
    port = probe.getsockname()[1]
builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
builder = builder.config("spark.plugins", "org.apache.spark.sql.connect.SparkConnectPlugin")
builder = builder.config("spark.connect.grpc.binding.address", "127.0.0.1")
builder = builder.config("spark.sql.shuffle.partitions", "2")
server = builder.config("spark.connect.grpc.binding.port", port).getOrCreate()

from pyspark.sql.connect.session import SparkSession as Client

client = Client(f"sc://127.0.0.1:{port}")
frame = client.range(0, 100, 1, 3).selectExpr("id as a", "id * id % 17 as b")
pca = el.PCA().fit(frame)
scores = pca.transform(frame).orderBy("a").select("PC1").toPandas()["PC1"]
print(json.dumps([pca.explained_variance_.tolist(), scores.tolist()]))
client.stop()
server.stop()
"""


def test_spark_connect():
    pytest.importorskip("grpc")
    settings = os.environ | {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    command = [sys.executable, "-c", CONNECT]
    done = subprocess.run(command, env=settings, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr[-3000:]
    variances, scores = json.loads(done.stdout.splitlines()[-1])
    rows = np.array([[i, i * i % 17] for i in range(100)], float)
    values, axes = by_svd(rows)
    assert_allclose(variances, values)
    assert_allclose(scores, (rows - rows.mean(axis=0)) @ axes[0], atol=1e-9)
