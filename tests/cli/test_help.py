"""Help shows a newcomer the few options that matter, and loses none of the others."""

import re

import pytest
from typer.main import get_command

from eigenlens.cli.app import build, main
from eigenlens.cli.mistakes import commands_of

COMMANDS = dict(commands_of(get_command(build())))


@pytest.mark.parametrize("name", COMMANDS)
def test_help_lists_every_option_once_and_few_of_them_first(name, capsys):
    with pytest.raises(SystemExit):
        main([*name.split(), "--help", "--lang", "en"])
    page = capsys.readouterr().out
    flag = re.compile(r"^  (-[\w-]+)", re.M)
    options = (p for p in COMMANDS[name].params if p.param_type_name == "option")
    declared = [option.opts[0] for option in options if not option.hidden]
    assert sorted(flag.findall(page)) == sorted([*declared, "--lang", "-h"])
    first = page.partition("\nOptions:\n")[2].partition("\n\n")[0]
    assert 2 <= len(flag.findall(first)) <= 12
