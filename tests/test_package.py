"""House rules: what importing costs, and that the manual is true."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import eigenlens
from eigenlens.cli.app import build

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
HEAVY = {"sklearn", "scipy.stats", "torch", "dask", "pyspark", "pandas", "fastapi"}


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def modules_loaded_by(folder, *arguments):
    command = [sys.executable, "-X", "importtime", "-m", "eigenlens", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return set(re.findall(r"\| +(\S+)$", done.stderr, re.M))


def test_help_loads_no_numerics(tmp_path):
    loaded = modules_loaded_by(tmp_path, "--help")
    assert "typer" in loaded
    assert not loaded & {"numpy", "polars", "matplotlib", *HEAVY}


def test_the_scoring_commands_load_nothing_heavy(tmp_path):
    import numpy as np

    np.savetxt(tmp_path / "a.csv", np.random.default_rng(0).random((400, 4)), delimiter=",")
    for command in (
        "fit a.csv -o pca.npz",
        "transform pca.npz a.csv -o scores.csv",
        "monitor fit a.csv -o monitor.npz",
        "monitor run monitor.npz a.csv",
        "forecast a.csv",
    ):
        assert not modules_loaded_by(tmp_path, *command.split()) & HEAVY, command


@pytest.mark.parametrize("name", eigenlens.__all__)
def test_every_public_name_loads_and_is_in_the_reference(name):
    assert getattr(eigenlens, name).__doc__
    assert re.search(rf"`{name}\b", (ROOT / "docs/reference.md").read_text(encoding="utf-8"))


def test_every_command_and_option_is_in_the_reference():
    from typer.main import get_command

    def words(command):
        yield from (o for p in command.params for o in p.opts[-1:] if o.startswith("-"))
        for name, inner in getattr(command, "commands", {}).items():
            yield from (name, *words(inner))

    text = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert not [word for word in words(get_command(build())) if not re.search(rf"{word}\b", text)]


@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)), ids=lambda page: page.name)
def test_the_code_in_the_manual_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in python_blocks(page):
        try:
            exec(compile(block, page.name, "exec"), names)
        except eigenlens.errors.MissingExtraError as error:
            pytest.skip(str(error))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
