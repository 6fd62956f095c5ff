"""An option means one thing in every command, and Python's keyword is its name."""

import inspect
from collections import defaultdict

import numpy as np
import pytest
from typer.main import get_command

import eigenlens as el
from eigenlens.cli.app import build
from eigenlens.cli.mistakes import commands_of
from eigenlens.io.options import ReadOptions
from eigenlens.messages import as_command, setting

COMMANDS = dict(commands_of(get_command(build())))
OPTIONS = {
    name: [param for param in command.params if param.param_type_name == "option"]
    for name, command in COMMANDS.items()
}
IN_PYTHON = {
    "analyze": [el.analyze, el.Analysis.write],
    "check": [el.check],
    "forecast": [el.Forecaster],
    "monitor review": [el.review],
    "monitor fit": [el.Monitor, el.Monitor.fit, el.WindowFeatures],
}
ABOUT_FILES = {"-o", "--json", "--load"}


def test_an_option_takes_the_same_kind_of_value_in_every_command():
    kinds = defaultdict(set)
    for options in OPTIONS.values():
        for option in options:
            kinds[option.opts[0]].add((option.name, option.metavar, option.multiple))
    # What these write is a file for one command, and a folder for another.
    assert {flag for flag, found in kinds.items() if len(found) > 1} == {"-o", "--rolling"}


def test_every_list_may_be_given_in_parts():
    lists = [o for options in OPTIONS.values() for o in options if o.metavar in ("A,B", "CODES")]
    assert lists
    assert [option.opts for option in lists if not option.multiple] == []


def test_a_saved_model_is_always_the_first_argument():
    for name, command in COMMANDS.items():
        arguments = [p.metavar for p in command.params if p.param_type_name == "argument"]
        reads = any(o.metavar == "MODEL" and o.opts[0] != "-o" for o in OPTIONS[name])
        if reads or "MODEL" in " ".join(arguments):
            assert "MODEL" in arguments[0], name


@pytest.mark.parametrize("name", IN_PYTHON)
def test_each_option_is_a_keyword_in_python(name):
    callables = [*IN_PYTHON[name], ReadOptions]
    names = [keyword for each in callables for keyword in inspect.signature(each).parameters]
    with as_command():
        keywords = {setting(keyword, on) for keyword in names for on in (True, False)}
    unmatched = {o.opts[0] for o in OPTIONS[name] if keywords.isdisjoint(o.opts)} - ABOUT_FILES
    assert unmatched == ({"--window"} if name == "monitor fit" else set())  # WindowFeatures' length


def test_python_has_one_word_for_a_seed():
    for name in set(el.__all__) - {"InputError"}:
        assert "seed" not in inspect.signature(getattr(el, name)).parameters, name


def test_a_target_is_found_without_its_unit_by_every_function():
    values = np.random.default_rng(0).normal(size=(40, 3)).cumsum(axis=1)
    table = dict(zip(["a", "b", "Yield (%)"], values.T, strict=True))
    for function in (el.check, el.choose_k):
        short, whole = (function(table, target=name) for name in ("yield", "Yield (%)"))
        assert str(short) == str(whole)
