"""The progress bar, which only a terminal gets."""

import sys

from eigenlens.cli.console import progress


def test_a_files_name_stays_text_in_the_bar(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with progress("[red]lots\a.csv") as advance:
        advance(0.5)
    shown = capsys.readouterr().err
    assert "[red]lots\N{REPLACEMENT CHARACTER}.csv" in shown
    assert "50%" in shown
