import os
import signal
from pathlib import Path

import pytest

from eigenlens import InputError
from eigenlens.io.atomic import replacing, replacing_all


@pytest.fixture
def old(tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path in paths:
        path.write_text("old")
    return paths


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failure_leaves_the_old_set_whole(old, tmp_path, failure):
    def write():
        with replacing_all(old) as drafts:
            drafts[0].write_text("new")
            raise failure

    with pytest.raises(type(failure)):
        write()
    assert [path.read_text() for path in sorted(tmp_path.iterdir())] == ["old", "old"]


def test_an_interrupt_between_two_renames_waits_for_the_second(old, monkeypatch, request):
    # A shell starts its background jobs with the signal ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    rename = Path.replace
    monkeypatch.setattr(
        Path, "replace", lambda a, b: (rename(a, b), signal.raise_signal(signal.SIGINT))
    )

    def write():
        with replacing_all(old) as drafts:
            for draft in drafts:
                draft.write_text("new")

    with pytest.raises(KeyboardInterrupt):
        write()
    assert [path.read_text() for path in old] == ["new", "new"]


def test_an_input_is_never_replaced_under_any_of_its_names(old, tmp_path):
    (tmp_path / "soft").symlink_to(old[0])
    os.link(old[0], tmp_path / "hard")
    for name in ("a.csv", "soft", "hard"):
        with pytest.raises(InputError, match="one of the inputs"), replacing(tmp_path / name, old):
            pass


def test_a_private_file_stays_private_and_a_link_stays_a_link(old, tmp_path):
    old[0].chmod(0o600)
    (tmp_path / "link").symlink_to(old[0])
    with replacing(tmp_path / "link") as draft:
        draft.write_text("new")
    assert (old[0].read_text(), old[0].stat().st_mode & 0o777) == ("new", 0o600)
    assert (tmp_path / "link").is_symlink()
