import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import eigenlens as el
from eigenlens.persist import file
from tests.planted import by_svd, low_rank

FRAME = pd.DataFrame(low_rank(60, 4, 2), columns=["温度", "=b", "c", "d"])


@pytest.fixture
def saved(tmp_path):
    el.save(el.PCA(2, scale=True, whiten=True).fit(FRAME), tmp_path / "model.npz")
    return tmp_path / "model.npz"


def rewrite(path, change):
    with np.load(path) as archive:
        entries = dict(archive)
    description = json.loads(entries["eigenlens"].tobytes())
    change(entries, description)
    entries["eigenlens"] = np.frombuffer(json.dumps(description).encode(), np.uint8)
    np.savez(path, **entries)


def test_a_reloaded_model_gives_identical_scores_in_any_column_order(saved):
    original, loaded = el.PCA(2, scale=True, whiten=True).fit(FRAME), el.load(saved)
    assert loaded.get_params() == original.get_params()
    gappy = FRAME.mask(np.eye(60, 4, dtype=bool))
    assert_array_equal(loaded.transform(gappy.iloc[:, ::-1]), original.transform(gappy))


def test_partial_fit_carries_on_after_a_reload(tmp_path, saved):
    el.save(el.PCA(2).partial_fit(FRAME[:25]), tmp_path / "stream")
    el.save(el.load(tmp_path / "stream"), tmp_path / "stream")
    carried = el.load(tmp_path / "stream").partial_fit(FRAME[25:])
    assert_allclose(carried.explained_variance_, by_svd(FRAME.to_numpy())[0][:2])
    with pytest.raises(el.InputError, match="no exact summary"):
        el.load(saved).partial_fit(FRAME)


def test_damage_anywhere_gives_a_clear_error_or_the_same_model(saved):
    whole, expected = saved.read_bytes(), el.load(saved).transform(FRAME)
    refused = 0
    for place in range(0, len(whole), 7):
        saved.write_bytes(
            whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :]
        )
        try:
            assert_array_equal(el.load(saved).transform(FRAME), expected)
        except el.InputError:
            refused += 1
    assert refused > len(whole) / 14
    for length in (0, 10, len(whole) // 2, len(whole) - 1):
        saved.write_bytes(whole[:length])
        with pytest.raises(el.InputError, match="cut short"):
            el.load(saved)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda entries, _: entries.update(array0=entries["array0"] + 1), "was altered"),
        (lambda _, about: about["model"]["fields"].update(n_columns=5), "was altered"),
        (lambda _, about: about.update(format=file.FORMAT_VERSION + 1), "newer eigenlens"),
        (lambda entries, _: entries.update(array0=np.array([print], object)), "damaged"),
    ],
)
def test_an_altered_or_newer_file_is_refused(saved, change, message):
    rewrite(saved, change)
    with pytest.raises(el.InputError, match=message):
        el.load(saved)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda root: root["fitted"]["fields"].update(added=1), "Decomposition.added"),
        (lambda root: root["fitted"].update(type="AddedFit"), "AddedFit"),
        (lambda root: root.update(tags={"set": []}), "set"),
        (lambda root: root.update(kind="AddedPCA"), "AddedPCA"),
    ],
)
def test_what_a_later_release_added_asks_for_an_upgrade(saved, change, named):
    def as_written_later(entries, about):
        change(about["model"]["fields"])
        arrays = {name: array for name, array in entries.items() if name != "eigenlens"}
        about["sha256"] = file._digest(about["model"], arrays)

    rewrite(saved, as_written_later)
    with pytest.raises(el.InputError, match=f"{named}.*upgrade"):
        el.load(saved)


def test_a_foreign_file_is_refused(tmp_path):
    np.savez(tmp_path / "other.npz", a=np.ones(3))
    with pytest.raises(el.InputError, match="not an eigenlens model"):
        el.load(tmp_path / "other.npz")


def test_a_file_that_unpacks_past_the_limit_is_refused(saved, monkeypatch):
    with zipfile.ZipFile(saved, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding.npy", bytes(2_000_000))
    monkeypatch.setattr(file, "MAX_UNPACKED_BYTES", 1_000_000)
    with pytest.raises(el.InputError, match="past the limit"):
        el.load(saved)


def test_a_model_of_the_wrong_kind_is_named(saved):
    with pytest.raises(el.InputError, match="holds a PCA model, and this needs a Monitor"):
        file.read_model(saved, "Monitor")
