"""Runs the docstring examples of every module, under its qualified name."""

import doctest
import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def list_modules_with_examples():
    for directory, base in (("curvekin", ROOT / "curvekin"), ("algorithms", ROOT)):
        for path in sorted((ROOT / directory).rglob("*.py")):
            if ">>>" in path.read_text("utf-8"):
                parts = "curvekin", *path.relative_to(base).with_suffix("").parts
                yield ".".join(parts).removesuffix(".__init__")


@pytest.mark.parametrize("name", list(list_modules_with_examples()))
def test_docstring_examples(name):
    results = doctest.testmod(importlib.import_module(name), optionflags=doctest.ELLIPSIS)
    assert (results.failed, results.attempted > 0) == (0, True)
