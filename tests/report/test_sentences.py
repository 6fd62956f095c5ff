import gettext
import re

import numpy as np
import polars as pl
import pytest

import eigenlens as el
from eigenlens import messages
from eigenlens.report.grid import counted
from eigenlens.report.page import Finding, Page, Section


class Shouting(gettext.NullTranslations):
    """A language in which every message is in capitals, so that lower case was not translated."""

    def gettext(self, message):
        return re.sub(r"\{[^}]*\}|[a-z]+", lambda m: m[0] if "{" in m[0] else m[0].upper(), message)

    def ngettext(self, singular, plural, n):
        return self.gettext(singular)


@pytest.fixture
def shouting(monkeypatch):
    monkeypatch.setattr(messages, "_catalogue", lambda lang: Shouting())


def test_a_count_takes_its_plural_from_the_language(shouting):
    assert counted(1500, "row") == "1,500 ROW"


def test_a_finding_finds_its_section_by_id_whatever_the_title():
    sections = [Section("Same", ["first"], id="one"), Section("Same", ["second"], id="two")]
    page = Page("Title", findings=[Finding("Look.", section="one")], sections=sections).html()
    assert re.findall(r'<a href="#(\w+)" aria-label', page) == ["s1"]


def test_every_word_of_a_pca_report_is_translated(shouting):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((150, 3)) @ rng.standard_normal((3, 8))
    rows += 0.3 * rng.standard_normal(rows.shape)
    rows[:8] *= 8
    rows[20:30, 1] = np.nan
    frame = pl.DataFrame(rows, schema=list("ABCDEFGH"))
    frame = frame.with_columns(KIND=pl.Series(np.where(rows[:, 0] > 0, "HIGH", "LOW")))
    page = el.analyze(frame, n_components=3, title="TITLE").to_html()
    text = re.sub(r"(?s)<(script|style|pre|code)\b.*?</\1>|<[^>]+>|&\w+;", " ", page)
    settings = r"\w+=('\w+'|True|False)?"
    names = {
        "cos",
        "Beta",
        "elbow",
        "gcv",
        "kaiser",
        "mle",
        "parallel",
        "gavish",
        "donoho",
        "robust",
    }
    assert set(re.findall(r"[A-Z]?[a-z]{3,}", re.sub(settings, " ", text))) <= names
