"""The manual stays short, its links lead somewhere, and the README's table reaches every page."""
import re

import pytest
from programs import ROOT

pytestmark = pytest.mark.optimised

README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


def test_a_missing_file_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("## A fleet's `p99`\n```\n# remark\n```\n"
                    "[a](#a-fleets-p99) [b](page.md) [c](gone.md) [over two\nlines](page.md#remark)\n")
    assert broken_links(page) == ["gone.md", "page.md#remark"]


def test_every_link_resolves():
    assert [(page.name, link) for page in (README, *PAGES) for link in broken_links(page)] == []


def test_the_manual_has_at_most_20000_words_outside_the_man_pages():
    words = {page.name: len(page.read_text().split()) for page in (README, *PAGES)}
    assert sum(words.values()) <= 20_000, words


def test_every_man_page_is_linked_from_the_manual():
    linked = {name for page in PAGES for name in re.findall(r"\]\(man/([^)]+)\)", prose(page))}
    assert linked == {page.name for page in (ROOT / "docs/man").glob("*.scd")}


def test_the_readmes_table_lists_every_page_once():
    listed = re.findall(r"\]\((docs/[^)]+\.md)\)(?:,| \|)", README.read_text().partition("## Manual")[2])
    assert PAGES and sorted(ROOT / name for name in listed) == PAGES
