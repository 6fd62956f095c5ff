"""A library error names the keyword, and the command's names the option."""

import io

import pytest

import eigenlens as el
from eigenlens.errors import InputError
from eigenlens.io.options import pick_columns
from eigenlens.persist.codec import decode
from eigenlens.table.schema import Schema

BODY = "a,b\n1.5,2.5\n2.5,0.5\n0.5,4.5\n"


@pytest.mark.parametrize(
    ("text", "options", "keyword", "option"),
    [
        (BODY, {"sep": "ab"}, "sep=", "--sep"),
        (BODY, {"decimal": "x"}, "decimal=", "--decimal"),
        (BODY, {"encoding": "x"}, "encoding=", "--encoding"),
        (BODY, {"header_row": 99}, "header_row=99", "--header-row 99"),
        (BODY, {"exclude": "z"}, "exclude=", "--exclude"),
        (BODY + "1.5,inf\n", {}, "na='inf'", "--na inf"),
        ("a,b\nx,y\nx,y\n", {}, "columns=", "--columns"),
        (BODY + "1.5,2.5\n" * 40_000 + "1,2,3\n", {}, "header_row=", "--header-row"),
    ],
    ids=["sep", "decimal", "encoding", "header", "exclude", "inf", "text", "in a parsing thread"],
)
def test_an_error_names_the_setting_as_it_is_typed(run, tmp_path, text, options, keyword, option):
    (path := tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError) as raised:
        el.read_table(path, **options)
    assert keyword in str(raised.value)
    assert option not in str(raised.value)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    printed = run("fit", path, "-o", "m.npz", *flags).err
    assert option in printed
    assert keyword not in printed


def test_a_reason_stored_as_words_becomes_a_code_and_keeps_its_json():
    fields = {"name": "b", "role": "label", "reason": "not among --columns"}
    schema = Schema((decode({"type": "Column", "fields": fields}, {}),))
    assert schema.reasons == {"b": "unselected"}
    assert schema.set_aside == {"b": "not among --columns"}
    assert schema.described_aside() == ["b (not among columns=)"]


def test_a_range_of_falling_wavenumbers_in_either_order():
    names = [str(number) for number in range(4000, 3990, -2)]
    for span in ("3994-3998", "3998-3994"):
        assert pick_columns([span], names, "columns=", {}) == names[1:4]


def test_arguments_of_the_wrong_type(file):
    with pytest.raises(InputError, match="counts from 1, or is 0 for none; got '1'"):
        el.read_table(file("a,b", "1,2"), header_row="1")
    with pytest.raises(InputError, match="a data frame or an array, and got a StringIO"):
        el.read_table(io.StringIO("a,b\n1,2\n"))
