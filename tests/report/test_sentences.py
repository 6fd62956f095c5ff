import re

from eigenlens.report.page import Finding, Page, Section


def test_a_finding_finds_its_section_by_id_whatever_the_title():
    sections = [Section("Same", ["first"], id="one"), Section("Same", ["second"], id="two")]
    page = Page("Title", findings=[Finding("Look.", section="one")], sections=sections).html()
    assert re.findall(r'<a href="#(\w+)" aria-label', page) == ["s1"]
