"""An exported model gives the columns of scores.csv."""

import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import eigenlens as el
from tests.stored.fixtures import command

NAMES = list("abcdefg")


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(60, 3))
    values = 30 + hidden @ rng.normal(size=(3, 7)) + 0.2 * rng.normal(size=(60, 7))
    kind = np.array(["低", "mid", "high"])[np.digitize(hidden[:, 0], [-0.4, 0.4])]
    return pl.DataFrame(values, schema=NAMES).with_columns(y=hidden[:, 1], kind=kind)


def exported(fitted, path):
    el.save(fitted, path.with_suffix(".npz"))
    command("export", path.with_suffix(".npz"), "-o", path)
    return path


@pytest.mark.parametrize(
    "options",
    [
        {"rotate": "varimax", "cluster": 3, "target": "y", "model": "linear"},
        {"preprocess": ["log:b,d", "snv", "savgol:5:2:1"], "target": "y", "model": "pls"},
        {"preprocess": ["sqrt", "clr", "msc"], "scale": False},
        {"method": "lda", "target": "kind", "model": "linear"},
        {"method": "factor"},
    ],
    ids=str,
)
def test_onnxruntime_gives_our_columns(frame, tmp_path, options):
    runtime = pytest.importorskip("onnxruntime")
    analysis = el.analyze(frame, 2, columns=NAMES, **options)
    session = runtime.InferenceSession(exported(analysis, tmp_path / "model.onnx"))
    scores, *others = session.run(None, {"rows": frame.select(NAMES).to_numpy()})
    ours = analysis.scores
    assert_allclose(scores, ours.select(analysis.embedding.names), atol=1e-9)
    found = dict(zip((output.name for output in session.get_outputs()[1:]), others, strict=True))
    if "rotate" in options:
        found["RC1"], found["RC2"] = found.pop("derived").T
    assert found.keys() == set(ours.columns) - {"y", "kind", *analysis.embedding.names}
    for name, values in found.items():
        assert values.tolist() == pytest.approx(ours[name].to_list(), abs=1e-8)


@pytest.mark.parametrize("steps", [None, "log:b,d snv savgol:5:2:1", "sqrt clr:a,c,e msc"])
def test_the_manuals_lines_score_the_json(frame, tmp_path, steps):
    analysis = el.analyze(frame, 2, target="y", model="pls", cluster=3, preprocess=steps)
    model = json.loads(exported(analysis, tmp_path / "model.json").read_text(encoding="utf-8"))
    manual = Path(__file__).parents[2].joinpath("docs/export.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(import numpy.*?)```", manual, re.S)[1], space := {})
    found = space["score"](model, frame.select(NAMES).to_numpy())
    assert_allclose(found.pop("scores"), analysis.scores.select("PC1", "PC2"), atol=1e-9)
    assert found.keys() == {"T2", "SPE", "outside", "prediction"}
    for name, values in found.items():
        assert np.ravel(values).tolist() == pytest.approx(analysis.scores[name].to_list())


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"method": "kernel"}, "kernel PCA"),
        ({"cluster": "dbscan"}, "DBSCAN"),
        ({"target": "y", "lags": 1}, "rows before"),
    ],
)
def test_it_says_what_it_cannot_export(frame, tmp_path, capsys, options, reason):
    assert not exported(el.analyze(frame, 2, **options), tmp_path / "model.json").exists()
    assert reason in " ".join(capsys.readouterr().err.split())
