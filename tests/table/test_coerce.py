"""The same awkward rows, in every form and at every entry point, give one answer."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import eigenlens as el
from tests.service.serving import Server

NAMES = ["温度", "flow", "level", "speed"]
SENTINEL = -9999.0
FORMS = ["array", "pandas", "polars", "dict", "records", "table", "file"]


def plant(n_rows, seed):
    rng = np.random.default_rng(seed)
    mixing = np.array([[1.0, 2.0, 0.5, -1.0], [0.5, -1.0, 2.0, 1.0]])
    return 50 + rng.normal(size=(n_rows, 2)) @ mixing + 0.1 * rng.normal(size=(n_rows, 4))


def training():
    rows = plant(600, 0)
    rows[[5, 300, 420], [0, 1, 2]] = SENTINEL
    return pd.DataFrame(rows, columns=NAMES)


CLEAN = plant(40, 1)
CLEAN[[10, 20], [1, 2]] = np.nan
RAW = CLEAN.copy()
RAW[10, 1] = SENTINEL
AWKWARD = pl.DataFrame(RAW, NAMES, orient="row").fill_nan(None)[:, ::-1]
AWKWARD = AWKWARD.with_columns(shift=pl.lit("day"), spare=pl.Series(np.linspace(0.5, 9, 40)))


@pytest.fixture(scope="module")
def forms(tmp_path_factory):
    path = tmp_path_factory.mktemp("rows") / "rows.csv"
    AWKWARD.write_csv(path)
    columns = AWKWARD.to_dict(as_series=False)
    return {
        "array": RAW,
        "pandas": pd.DataFrame(columns),
        "polars": AWKWARD,
        "dict": columns,
        "records": AWKWARD.to_dicts(),
        "table": el.read_table(path, na="none"),
        "file": path,
    }


@pytest.fixture(scope="module")
def monitor():
    return el.Monitor().fit(training())


@pytest.fixture(scope="module")
def entry_points(monitor, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for method in ("pca", "robust"):
        el.save(el.analyze(training(), n_components=2, method=method), folder / f"{method}.npz")
    pca, robust = el.load(folder / "pca.npz"), el.load(folder / "robust.npz")
    predictor = el.predictor(training(), plant(600, 0).sum(axis=1), n_components=2)
    return {
        "transform": pca.transform,
        "impute": pca.impute,
        "robust": robust.transform,
        "predict": predictor.predict,
        "scan": lambda rows: monitor.scan(rows).statistics,
        "push_many": lambda rows: monitor.stream().push_many(rows).statistics,
        "expected": monitor.expected,
    }


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_answer_of_the_clean_array(entry_points, forms, form):
    for name, entry in entry_points.items():
        expected = entry(CLEAN)
        assert np.isfinite(expected[-1]).all()
        assert_allclose(entry(forms[form]), expected, rtol=1e-9, atol=1e-9, err_msg=name)


def test_a_sentinel_in_a_pushed_row_raises_no_alarm(monitor, forms):
    expected = monitor.scan(CLEAN).alarm
    assert not expected[10]
    series = [row for _, row in forms["pandas"].iterrows()]
    for rows in (RAW, RAW.tolist(), forms["records"], series):
        stream = monitor.stream()
        assert [stream.push(row).alarm for row in rows] == expected.tolist()
    assert RAW[10, 1] == SENTINEL


def test_http_bodies_give_the_answer_of_the_clean_array(monitor, tmp_path):
    pytest.importorskip("fastapi")
    el.save(monitor, tmp_path / "monitor.npz")
    bodies = {
        "text/csv": AWKWARD.write_csv(),
        "application/x-ndjson": AWKWARD.write_ndjson(),
        "application/json": AWKWARD.write_json(),
    }
    server = Server(tmp_path, tmp_path / "monitor.npz")
    try:
        server.start()
        for i, (kind, body) in enumerate(bodies.items()):
            headers = {"Content-Type": kind}
            answer = server.client.post(f"/streams/s{i}/rows", content=body, headers=headers)
            found = [list(row["statistics"].values()) for row in answer.json()["rows"]]
            assert_allclose(np.array(found, float), monitor.scan(CLEAN).statistics, rtol=1e-9)
    finally:
        server.kill()


@pytest.mark.parametrize("form", ["pandas", "polars", "dict", "records", "table", "file"])
def test_estimators_fitted_in_python_find_their_columns_by_name(forms, form):
    frame = pd.DataFrame(plant(200, 2), columns=NAMES)
    rolling = el.RollingPCA(2, window=100).update(frame)
    for model in (el.PCA(2).fit(frame), el.PCA(2).fit(el.read_table(frame)), rolling):
        assert_allclose(model.transform(forms[form]), model.transform(RAW))


@pytest.mark.parametrize("labels", [[2, 0, 1, 3], list("dcba"), [0, 1, 2, 3]])
def test_a_model_fitted_without_names_takes_any_frame_by_position(labels, tmp_path):
    rows = plant(300, 3)
    el.save(el.analyze(rows, n_components=2), tmp_path / "model.npz")
    monitor = el.Monitor().fit(rows)
    for entry in (
        el.PCA(2).fit(rows).transform,
        el.RobustPCA(2).fit(rows).transform,
        el.load(tmp_path / "model.npz").transform,
        el.RollingPCA(2, window=100).update(rows).transform,
        el.predictor(rows, rows.sum(axis=1), n_components=2).predict,
        lambda data: monitor.scan(data).statistics,
    ):
        assert_allclose(entry(pd.DataFrame(rows, columns=labels)), entry(rows), atol=1e-9)


def test_numbers_that_were_labels_at_the_fit_are_matched_as_names(tmp_path):
    frame = pd.DataFrame(plant(300, 4))
    shuffled = frame[[2, 0, 1, 3]]
    el.save(el.PCA(2).fit(frame), tmp_path / "model.npz")
    pca, monitor = el.load(tmp_path / "model.npz"), el.Monitor().fit(shuffled)
    assert_allclose(pca.transform(shuffled), pca.transform(frame.to_numpy()))
    assert_allclose(monitor.expected(frame), monitor.expected(shuffled.to_numpy()))


@pytest.mark.parametrize("make", [el.PCA, el.RobustPCA, el.ProbabilisticPCA])
def test_one_row_of_scores_goes_back_as_one_row(make):
    model = make(2).fit(rows := plant(100, 5))
    scores = model.transform(rows)
    assert_allclose(model.inverse_transform(scores[0]), model.inverse_transform(scores)[0])


@pytest.mark.parametrize("library", [pd, pl])
def test_a_target_is_the_same_by_name_as_a_series_and_as_an_array(library):
    noise = np.random.default_rng(6).normal(size=200)
    noise[[7, 90]] = SENTINEL
    frame = library.DataFrame(dict(zip(NAMES, plant(200, 6).T, strict=True)) | {"y": noise})
    targets = ["y", frame["y"], noise]
    by_name, *others = (el.predictor(frame, y, n_components=[2, 5]) for y in targets)
    assert (by_name.score < 0.1, by_name.n_rows) == (True, 198)
    for other in others:
        assert (other.score, other.coefficients.columns) == (by_name.score, tuple(NAMES))
    by_name, *others = (el.analyze(frame, target=y, n_components=2) for y in targets)
    for other in others:
        assert_allclose(other.scores["PC1", "PC2"], by_name.scores["PC1", "PC2"], atol=1e-9)
    for entry in (el.choose_k, el.check):
        assert len({str(entry(frame, target=y)) for y in targets}) == 1


def test_a_series_made_from_a_column_takes_that_column_out():
    frame = pd.DataFrame(plant(100, 7), columns=NAMES)
    found = el.predictor(frame, np.log(frame["flow"]), n_components=2)
    assert found.coefficients.columns == ("温度", "level", "speed")
