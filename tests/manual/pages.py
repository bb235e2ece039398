"""The README and the pages under docs, as a Markdown renderer sees them."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(path.relative_to(ROOT).as_posix() for path in (ROOT / "docs").rglob("*.md"))]
_LINKS = ("link_open", "image")


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    text: str


@cache
def _tokens(page):
    return MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def blocks(page):
    """An indented block is taken for shell commands."""
    return [
        Block(f"{page}:{token.map[0] + 1}", token.info if token.type == "fence" else "sh", token.content)
        for token in _tokens(page)
        if token.type in ("fence", "code_block", "html_block")
    ]


def spans(page):
    """The code within sentences and tables."""
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def links(page):
    return [token.attrGet("href") or token.attrGet("src") for token in _inline(page) if token.type in _LINKS]


def anchors(page):
    """As GitHub makes them."""
    tokens, seen, found = _tokens(page), Counter(), set()
    for title in (tokens[at + 1] for at, token in enumerate(tokens) if token.type == "heading_open"):
        name = re.sub(r"[^\w\- ]", "", "".join(part.content for part in title.children).lower()).replace(" ", "-")
        found.add(f"{name}-{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return found
