"""The Chinese catalogue against the source. `make locale` brings it up to date."""

import gettext
import io

import pytest
from babel.messages import Catalog

from tools import catalogue


@pytest.fixture(scope="module")
def current():
    return catalogue.updated(catalogue.stored())


def test_every_message_is_translated_with_its_own_fields(current):
    assert len(current) > 2000
    assert list(catalogue.faults(current)) == []


def test_the_catalogue_holds_the_messages_of_the_source_and_no_others(current):
    stored = catalogue.stored()
    assert {message.id for message in stored} ^ {message.id for message in current} == set()
    assert not stored.obsolete


def test_the_compiled_catalogue_is_the_written_one():
    def entries(content):
        return gettext.GNUTranslations(io.BytesIO(content))._catalog | {"": "header"}

    assert entries(catalogue.MO.read_bytes()) == entries(catalogue.compiled(catalogue.stored()))


@pytest.mark.parametrize(
    ("chinese", "flags", "fault"),
    [
        ("", (), "missing"),
        ("{n:,} 行 {name!r}", ["fuzzy"], "fuzzy"),
        ("{n:,} 行", (), "other fields"),
        ("{n} 行 {name!r}", (), "other fields"),
        ("{n:,} 行 {name}", (), "other fields"),
        ("{n:,} 行 {name!r", (), "other fields"),
    ],
)
def test_a_bad_translation_is_found(chinese, flags, fault):
    messages = Catalog()
    messages.add("{name!r} has {n:,} rows", chinese, flags=flags)
    assert list(catalogue.faults(messages)) == [f"{fault}: {{name!r}} has {{n:,}} rows"]
