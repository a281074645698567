"""Every page, image, flag, file and label that the manual refers to exists."""

import argparse
import re
import shlex

import pytest
from babel.messages.pofile import read_po

from curvekin.analyses.settings.schema import SETTING_DECLARATIONS, Settings
from curvekin.cli.parser import _build_parser
from tests.support.manual_pages import (
    PAGES,
    ROOT,
    find_anchors,
    find_code_spans,
    find_inline_tokens,
)

GUIDES = "README.md", "README.zh.md", "coach.md", "researcher.md", "analyst.md", "host.md"
MAX_IMAGE_BYTES = 150_000

parametrize_pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def iter_internal_links(page):
    for link in find_inline_tokens(page, "link_open"):
        if "://" not in (address := link.attrs["href"]):
            name, _, anchor = address.partition("#")
            yield (page.parent / name).resolve() if name else page, anchor


def list_option_actions():
    [commands] = (
        action
        for action in _build_parser()._actions
        if isinstance(action, argparse._SubParsersAction)
    )
    actions = (action for command in commands.choices.values() for action in command._actions)
    return [action for action in actions if action.option_strings]


@parametrize_pages
def test_links_resolve_to_pages_and_headings(page):
    for target, anchor in iter_internal_links(page):
        assert target in PAGES
        assert not anchor or anchor in find_anchors(target), f"{target.name}#{anchor}"


def test_the_readme_links_to_every_page():
    assert {target for target, _ in iter_internal_links(ROOT / "README.md")} | {
        ROOT / "README.md"
    } == set(PAGES)


def test_images_are_small_and_match_the_screenshot_script():
    image_paths = {
        page.parent / image.attrs["src"]
        for page in PAGES
        for image in find_inline_tokens(page, "image")
    }
    assert image_paths == set(ROOT.glob("docs/pictures/*"))
    assert max(path.stat().st_size for path in image_paths) < MAX_IMAGE_BYTES
    script = (ROOT / "benchmarks" / "screenshot.py").read_text("utf-8")
    assert set(re.findall(r'_take\("(\w+)"', script)) == {path.stem for path in image_paths}


@parametrize_pages
def test_documented_flags_exist_and_accept_the_documented_values(page):
    for span in (text for text in find_code_spans(page) if text.startswith("--")):
        for flag, *values in map(shlex.split, re.split(r" (?=--)", span)):
            actions = [action for action in list_option_actions() if flag in action.option_strings]
            assert actions, flag
            for value in (token for token in values if not token.isupper()):
                assert actions[0].nargs != 0, span
                assert value in (actions[0].choices or [value]), span
                if (name := actions[0].dest) in SETTING_DECLARATIONS:
                    is_repeatable = isinstance(actions[0], argparse._AppendAction)
                    Settings.parse({name: [value] if is_repeatable else value})


def test_every_flag_is_in_the_manual():
    documented = {
        flag for page in PAGES for flag in re.findall(r"--[\w-]+", page.read_text("utf-8"))
    }
    assert not [
        action.option_strings
        for action in list_option_actions()
        if documented.isdisjoint(action.option_strings)
    ]


@parametrize_pages
def test_source_files_exist(page):
    directories = "|".join(path.name for path in ROOT.glob("[a-z]*/") if any(path.glob("*.py")))
    paths = (
        span for span in find_code_spans(page) if re.fullmatch(rf"({directories})/[\w./]*", span)
    )
    assert not [path for path in paths if not (ROOT / path).exists()]


@pytest.mark.parametrize("name", GUIDES)
def test_italic_terms_in_guides_are_interface_labels(name):
    [page] = (candidate for candidate in PAGES if candidate.name == name)
    with (ROOT / "curvekin" / "reporting" / "locale" / "zh.po").open("rb") as file:
        labels = {text for message in read_po(file) for text in (message.id, message.string)}
    italics = re.findall(r"(?<!\*)\*([^*]+)\*(?!\*)", page.read_text("utf-8").replace("**", ""))
    assert italics
    assert {" ".join(term.split()) for term in italics} <= labels
