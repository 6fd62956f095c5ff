"""Pickles name the package alone, and give back what went in."""

import copy
import io
import pickle
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import eigenlens as el
from eigenlens.core.decomposition import Decomposition
from eigenlens.persist.names import STORED

rng = np.random.default_rng(0)
ROWS = pd.DataFrame(rng.normal(size=(400, 2)) @ rng.normal(size=(2, 5)), columns=list("abcde"))
ROWS += rng.normal(size=ROWS.shape) / 10
TRANSFORMERS = [name for name in el.__all__ if hasattr(getattr(el, name), "fit_transform")]


class PublicNamesOnly(pickle.Unpickler):
    def find_class(self, module, name):
        assert not module.startswith("eigenlens."), f"{module}.{name}"
        return super().find_class(module, name)


class Subclass(el.PCA):
    pass


def round_trip(estimator):
    return PublicNamesOnly(io.BytesIO(pickle.dumps(estimator))).load()


@pytest.mark.parametrize("name", TRANSFORMERS)
def test_a_transformer_keeps_its_settings_and_scores(name):
    blank = getattr(el, name)().set_output(transform="pandas")
    assert round_trip(blank).get_params() == blank.get_params()
    fitted = clone(blank).fit(ROWS[:200], (ROWS["a"][:200] > 0) * 1)
    expected = fitted.transform(ROWS)
    pd.testing.assert_frame_equal(round_trip(fitted).transform(ROWS), expected)
    pd.testing.assert_frame_equal(copy.deepcopy(fitted).transform(ROWS), expected)


def test_partial_fit_carries_on_even_before_there_is_a_model():
    pca = round_trip(el.PCA(2).partial_fit(ROWS[:1]))
    pca = round_trip(pca.partial_fit(ROWS[1:]))
    assert_allclose(pca.explained_variance_, np.linalg.eigvalsh(ROWS.cov())[:-3:-1])


def test_a_monitor_keeps_its_settings_and_verdicts():
    monitor = el.Monitor(0.05, smooth=3)
    assert round_trip(monitor).settings == monitor.settings
    monitor.fit(ROWS)
    faulty = ROWS.assign(c=ROWS["c"] + np.arange(400) // 300)
    expected = monitor.scan(faulty).alarm
    assert 0 < expected.mean() < 1
    assert_array_equal(round_trip(monitor).scan(faulty).alarm, expected)


def test_a_rolling_model_carries_on(tmp_path):
    rolling = el.RollingPCA(window=100, refresh=50, path=tmp_path / "k.json")
    resumed = round_trip(round_trip(rolling).update(ROWS[:170])).update(ROWS[170:])
    assert resumed.path == rolling.path
    assert_array_equal(resumed.components_, rolling.update(ROWS).components_)


def test_a_pickle_opens_after_its_result_has_moved(monkeypatch):
    class Moved(Decomposition):
        pass

    pca = el.PCA(2).fit(ROWS)
    pickled = pickle.dumps(pca)
    monkeypatch.setattr("eigenlens.core.pca.Moved", Moved, raising=False)
    moved = replace(STORED["Decomposition"], home="core.pca:Moved")
    monkeypatch.setitem(STORED, "Decomposition", moved)
    assert type(pickle.loads(pickled).fitted) is Moved


def test_the_callers_own_classes_and_functions_are_kept():
    assert type(round_trip(Subclass(2).fit(ROWS))) is Subclass
    kernel = el.KernelPCA(kernel=np.dot).fit(ROWS[:30])
    assert_allclose(round_trip(kernel).transform(ROWS[:5]), kernel.transform(ROWS[:5]))


def test_joblib_maps_the_arrays_from_its_file(tmp_path):
    pca = el.PCA(2).fit(ROWS)
    joblib.dump(pca, tmp_path / "pca.joblib")
    mapped = joblib.load(tmp_path / "pca.joblib", mmap_mode="r")
    assert isinstance(mapped.fitted.components, np.memmap)
    assert_array_equal(mapped.transform(ROWS), pca.transform(ROWS))
