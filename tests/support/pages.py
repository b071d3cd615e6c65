"""The project's Markdown pages, parsed as GitHub shows them."""

import re
from collections import Counter
from functools import cache
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@cache
def blocks(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def inline_tokens(page):
    return [token for block in blocks(page) for token in block.children or ()]


def inline_code(page):
    return [token.content for token in inline_tokens(page) if token.type == "code_inline"]


def code_blocks(page, language):
    return [block.content for block in blocks(page) if block.type == "fence" and block.info == language]


def relative_links(page):
    """Each as the file that it leads to, and its anchor."""
    for token in inline_tokens(page):
        if (address := token.attrs.get("href") or token.attrs.get("src")) and "://" not in address:
            path, _, anchor = address.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    seen = Counter()
    for opening, heading in zip(blocks(page), blocks(page)[1:], strict=False):
        if opening.type == "heading_open":
            text = "".join(token.content for token in heading.children)
            anchor = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1
