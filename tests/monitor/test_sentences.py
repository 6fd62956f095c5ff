"""Results hold codes and numbers, and are worded where they are shown."""

import json

import numpy as np
import pytest

import eigenlens as el
from eigenlens.monitor.online.events import Event, Suspect, event_from_dict


def test_a_saved_monitor_holds_no_sentence_and_still_gives_its_notes(tmp_path):
    rows = np.random.default_rng(0).normal(size=(600, 4))
    rows[:, 3], rows[100, 1] = 7.0, 500.0
    el.save(el.Monitor().fit(rows), tmp_path / "monitor.npz")
    with np.load(tmp_path / "monitor.npz") as file:
        stored = file["eigenlens"].tobytes().decode()
    assert not any(words in stored for words in ("left out", "hold still", "first fit"))
    monitor = el.load(tmp_path / "monitor.npz")
    assert monitor.notes == (
        "1 spike was left out of training: x2.",
        "These hold still, so they are only watched for moving: x4.",
    )
    assert monitor.versions[0].note == "first fit"


@pytest.mark.parametrize(
    ("suspect", "text"),
    [
        (Suspect("T{1}"), "T{1}"),
        (Suspect("T1", "inlet", "°C", reading=3.5), "T1 (inlet): reads 3.5 °C"),
        (Suspect("T1", unit="°C", feature="rms", reading=2.0), "T1: rms reads 2"),
        (Suspect("T1", feature="rms", reading=2.0, expected=1.0), "T1: rms reads 2, expected 1"),
    ],
)
def test_an_event_is_worded_again_from_its_codes_and_numbers(suspect, text):
    event = Event("fault", "high", 3, 9, suspects=(suspect, Suspect("T2")))
    stored = json.loads(json.dumps(event.to_dict() | {"message": "", "stream": "line"}))
    assert event_from_dict(stored) == event
    assert event.message == f"Readings are outside normal. Check {text}; also T2."
