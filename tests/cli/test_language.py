"""Choosing the language, and Chinese in help, errors, results and figures."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from typer.main import get_command

import eigenlens as el
from eigenlens.cli.app import build
from eigenlens.messages import speaking, tr
from eigenlens.report.plots import figure
from eigenlens.report.wrapping import wrapped
from tests.chinese import english_in

ROWS = np.random.default_rng(0).normal(size=(60, 2)) @ [[1, 1, 0, 0], [0, 1, 1, 1]]
ROWS += np.random.default_rng(1).normal(0, 0.2, ROWS.shape)


def commands(group, path=()):
    yield path
    for name, inner in getattr(group, "commands", {}).items():
        yield from commands(inner, (*path, name))


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({}, "en"),
        ({"LANG": "zh_CN.UTF-8"}, "zh"),
        ({"LANG": "zh_CN.UTF-8", "LC_ALL": "C"}, "en"),
        ({"LANG": "de_DE.UTF-8"}, "en"),
        ({"LC_ALL": "zh_CN.GBK", "EIGENLENS_LANG": "en"}, "en"),
        ({"LANG": "en_US.UTF-8", "EIGENLENS_LANG": "zh-CN"}, "zh"),
    ],
)
def test_the_environment_chooses_the_language(environment, expected):
    others = {k: v for k, v in os.environ.items() if "LANG" not in k and not k.startswith("LC_")}
    code = "from eigenlens.messages import language; print(language())"
    said = subprocess.check_output([sys.executable, "-c", code], env=others | environment)
    assert said.decode().strip() == expected


@pytest.mark.parametrize(
    "line", ["--lang zh monitor fit -h", "monitor --lang=zh fit -h", "monitor fit -h --lang zh_CN"]
)
def test_the_option_may_stand_anywhere_and_ends_with_the_command(run, line):
    assert run(*line.split()).out.startswith("用法：eigenlens monitor fit")
    assert run("-h").out.startswith("Usage: eigenlens")


def test_an_unknown_language_is_refused(run):
    assert run("demo", "--lang", "de") == (2, "", "Error: --lang must be one of en, zh, not 'de'\n")
    with pytest.raises(el.InputError, match="lang must be one of en, zh, not 'de'"):
        el.analyze(ROWS, lang="de")


@pytest.mark.parametrize("path", list(commands(get_command(build()))), ids=" ".join)
def test_help_is_chinese_and_fits_the_screen(run, path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text = run(*path, "-h", "--lang", "zh").out
    assert max(map(cell_len, text.splitlines())) <= 80
    assert not english_in(text) & {"the", "The", "and", "default", "required", "env", "Options"}


@pytest.mark.parametrize(
    "line",
    [
        "fit",
        "fit a.csv",
        "fot",
        "zzz",
        "fit a.csv --zzzzzz",
        "fit a.csv --jsn",
        "fit a.csv -k",
        "fit a.csv --json=1",
        "fit a.csv -o m.npz --workers 0",
        "fit a.csv -o m.npz --workers x",
        "export a.npz b.npz -o m.json",
        "export a.npz -o m.json",
        "fit a.csv -o m.npz",
    ],
)
def test_errors_are_chinese(run, line):
    status, _, err = run(*line.split(), "--lang", "zh")
    assert (status, "错误：" in err) == (2, True)
    assert english_in(err) <= {"fit", "fot", "zzz", "export", "monitor", "Parquet"}


def test_a_result_keeps_its_language():
    result = el.analyze(ROWS, cluster=2, lang="zh")
    assert "主成分" in result.summary()
    assert '<html lang="zh">' in result.to_html()
    assert "主成分" in result.plot.against_k().axes[-1].get_xlabel()
    assert english_in(str(result.checklist) + result.choice.reason) == set()
    assert "主成分" in pickle.loads(pickle.dumps(result.choice)).reason
    assert "component" in el.analyze(ROWS).summary()


@pytest.mark.parametrize("function", [el.check, el.choose_k, el.advise])
def test_diagnostics_take_a_language(function):
    assert english_in(str(function(ROWS, lang="zh"))) == set()


def test_a_space_stands_beside_latin_letters_and_not_between_chinese_words():
    with speaking("zh"):
        said = [tr("Check {suspect}", suspect=name) for name in ("入口 温度", "TI-101")]
    assert said == ["请检查入口 温度", "请检查 TI-101"]


@given(
    st.lists(st.sampled_from(["主", "成分", "分，", "（图）", " PC1", " 73%"])), st.integers(14, 40)
)
def test_wrapping_fits_the_width_loses_nothing_and_strands_no_punctuation(pieces, width):
    lines = wrapped(text := "".join(pieces), width).splitlines()
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert all(cell_len(line) <= width for line in lines)
    assert not any(line.startswith(("，", "）")) or line.endswith("（") for line in lines)


def test_a_picture_says_which_font_to_install(monkeypatch, tmp_path):
    theme = figure._theme() | {"font.family": ["DejaVu Sans"]}
    monkeypatch.setattr(figure, "_theme", lambda: theme)
    monkeypatch.setattr(figure, "_chinese_font", list)
    picture = el.analyze(ROWS, lang="zh").plot.scree()
    with pytest.warns(UserWarning, match="Install Noto Sans CJK SC") as said:
        picture.savefig(tmp_path / "scree.png")
    assert len(said) == 1
