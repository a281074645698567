"""Extracts commands, code spans and anchors from the manual's Markdown."""

import re
from functools import cache
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])

_NON_SHELL_LANGUAGES = "csv", "nginx", "python", "text"
_COMMAND_PATTERN = re.compile(r"(\w+=\S+ +)*(curvekin$|(curvekin|python3?|pip|docker|uv) )")


@cache
def parse_blocks(page):
    """Return the block tokens of the Markdown file `page`."""
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def find_inline_tokens(page, token_type):
    """Return the inline tokens of `token_type` in `page`."""
    return [
        token
        for block in parse_blocks(page)
        for token in block.children or ()
        if token.type == token_type
    ]


def find_code_spans(page):
    """Return the text of each inline code span in `page`."""
    return [span.content for span in find_inline_tokens(page, "code_inline")]


def find_commands(page):
    """Return the distinct lines of shell blocks and inline commands, in document order."""
    commands = []
    for block in parse_blocks(page):
        if block.type == "fence" and block.info not in _NON_SHELL_LANGUAGES:
            commands += block.content.splitlines()
        spans = (token.content for token in block.children or () if token.type == "code_inline")
        commands += filter(_COMMAND_PATTERN.match, spans)
    return list(dict.fromkeys(filter(None, commands)))


def find_python_examples(page):
    """Return the source of each Python block, in document order."""
    blocks = parse_blocks(page)
    return [block.content for block in blocks if block.type == "fence" and block.info == "python"]


def find_anchors(page):
    """Return the anchors that GitHub generates from the headings."""
    pairs = pairwise(parse_blocks(page))
    headings = (text.content for opening, text in pairs if opening.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
