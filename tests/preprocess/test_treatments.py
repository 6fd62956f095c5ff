import json
import shlex

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.signal import savgol_filter
from scipy.stats import gmean, zscore

import eigenlens as el
from eigenlens.messages import as_command
from tests.stored.fixtures import command


def spectra(n_rows=40, seed=0):
    """Two bands under a random offset and gain, and the height of the second."""
    rng, places = np.random.default_rng(seed), np.linspace(0, 1, 80)
    bands = np.exp(-(((places - np.array([[0.3], [0.7]])) / 0.08) ** 2))
    heights = np.column_stack([np.ones(n_rows), rng.uniform(0.4, 0.6, n_rows)])
    clean = heights @ bands + rng.normal(0, 1e-3, (n_rows, 80))
    return clean * rng.uniform(0.5, 2, (n_rows, 1)) + rng.uniform(1, 2, (n_rows, 1)), heights[:, 1]


def scatter_corrected(rows):
    lines = np.polyfit(rows.mean(axis=0), rows.T, 1)
    return (rows - lines[1][:, None]) / lines[0][:, None]


@pytest.mark.parametrize(
    ("step", "known"),
    [
        ("log", np.log),
        ("sqrt", np.sqrt),
        ("clr", lambda rows: np.log(rows / gmean(rows, axis=1, keepdims=True))),
        ("snv", lambda rows: zscore(rows, axis=1, ddof=1)),
        ("msc", scatter_corrected),
        ("savgol", lambda rows: savgol_filter(rows, 15, 2)),
        ("savgol:9:3:2", lambda rows: savgol_filter(rows, 9, 3, 2)),
        ("sqrt,savgol:15:2:1", lambda rows: savgol_filter(np.sqrt(rows), 15, 2, 1)),
    ],
)
def test_each_step_gives_its_known_result_and_a_missing_value_spoils_no_other(step, known):
    rows, _ = spectra()
    fitted = el.Preprocessor(step).fit(rows)
    assert_allclose(fitted.transform(rows), known(rows), atol=1e-10)
    spoilt = rows.copy()
    spoilt[0, 40] = spoilt[1] = np.nan
    assert_allclose(fitted.transform(spoilt), known(rows) + 0 * spoilt, atol=2e-3)


def test_a_refused_value_is_named_by_row_and_column(tmp_path, capsys):
    frame = pl.DataFrame(np.random.default_rng(0).uniform(1, 2, (20, 3)), schema=["a", "b", "c"])
    el.save(el.analyze(frame, 1, preprocess="log"), tmp_path / "model.npz")
    frame[6, "b"] = 0
    with pytest.raises(el.InputError, match="row 7 has 0 in column 'b'"):
        el.analyze(frame, preprocess="log")
    assert el.analyze(frame, 1, preprocess="log:a,c").to_dict()["preprocess"] == ["log:a,c"]
    frame.write_csv(tmp_path / "new.csv")
    command("transform", tmp_path / "model.npz", tmp_path / "new.csv")
    assert "row 7 has 0 in column 'b'" in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize("step", ["ln", "savgol:4", "savgol:5:2:3", "savgol:99", "log:nothing"])
def test_refuses_a_step_that_cannot_be_done(step):
    with pytest.raises(el.InputError, match=step.partition(":")[0].replace("log", "nothing")):
        el.Preprocessor(step).fit_transform(spectra()[0])


def test_the_reference_spectrum_is_learned_without_the_held_out_rows():
    rows, y = spectra()
    options = {"preprocess": "msc", "n_components": 2}
    before = el.predictor(rows, y, "pls", **options).with_pca.trials[0]
    rows[before.test] = rows[before.test, ::-1]
    assert_allclose(
        el.predictor(rows, y, "pls", **options).with_pca.trials[0].axes.mean, before.axes.mean
    )


def tables():
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(300, 1)) * 0.6 + rng.normal(size=(300, 4)) * 0.8
    spiked = 50 + normal
    spiked[:3] += 40
    return {
        "log": np.exp(normal),
        "sqrt": np.floor(8 * np.exp(normal)),
        "clr": rng.dirichlet([2, 3, 4, 5], 300),
        "snv": spectra()[0],
        None: spiked,
    }


@pytest.mark.parametrize("step", tables())
def test_advice_suggests_the_step_that_fits(step):
    found = el.analyze(tables()[step], 2).to_dict().get("suggested_preprocess")
    assert (found and found["steps"]) == (step and [step])


def test_the_suggested_calibration_predicts_the_beers_extract(shared, tmp_path, capsys):
    with as_command():
        first = el.analyze(shared / "data/tables/beer_nir.csv", target="Extract", scale=False)
        suggested = first.to_dict()["suggested_preprocess"]["command"]
    command(*shlex.split(suggested)[1:], "--json", "-o", tmp_path)
    assert json.loads(capsys.readouterr().out)["prediction"]["with_pca"]["score"] > 0.95
