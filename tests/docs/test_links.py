"""Every relative link and anchor in the README and the manual leads somewhere."""

import re
from collections import Counter
from urllib.parse import unquote, urlsplit

import pytest

from tests.docs.pages import INDEX, MANUAL, PAGES, README, name_of, prose

TARGET = re.compile(r"\]\(([^)\s]+)|^\[[^\]]+\]: +(\S+)|(?:src|href)=\"([^\"]+)", re.MULTILINE)


def links(page):
    """Each relative link as written, with its file and its anchor."""
    text = re.sub(r"`[^`\n]*`", "", prose(page.read_text()))
    for link in map("".join, TARGET.findall(text)):
        url = urlsplit(link)
        if not url.scheme:
            file = page.parent / unquote(url.path) if url.path else page
            yield link, file.resolve(), url.fragment


def anchors(page):
    """As GitHub makes them from the headings."""
    seen = Counter()
    for heading in re.findall(r"^#+ +(.+)", prose(page.read_text()), re.MULTILINE):
        words = re.sub(r"\]\([^)]*\)", "", heading.strip().lower())
        slug = re.sub(r"[^\w\- ]", "", words).replace(" ", "-")
        yield f"{slug}-{seen[slug]}" if seen[slug] else slug
        seen[slug] += 1


def broken(page):
    return [
        link
        for link, file, anchor in links(page)
        if not file.exists() or (anchor and (file.suffix != ".md" or anchor not in anchors(file)))
    ]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_resolves(page):
    assert broken(page) == []


@pytest.mark.parametrize("contents", [README, INDEX], ids=name_of)
def test_the_contents_list_every_page(contents):
    listed = {contents.resolve(), *(file for _, file, _ in links(contents))}
    assert [name_of(page) for page in MANUAL if page.resolve() not in listed] == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "# 2. Link `them`\n## Keys\n## Keys\n```sh\n# comment\n[x](code.md)\n```\n"
        "[`x`](#2-link-them) [x](a.md#keys-1) [x](https://example.com/#x) `[x](code.md)`\n"
        "[x](b.md) ![x](b.png) [x](a.md#keys-2) [x](#comment)\n"
    )
    assert broken(page) == ["b.md", "b.png", "a.md#keys-2", "#comment"]
