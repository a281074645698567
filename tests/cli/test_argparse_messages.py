"""Chinese translation of argparse's built-in messages, on the running Python version."""

import argparse
import re

import pytest

from curvekin.cli import localization
from curvekin.cli.parser import _build_parser, run_cli
from curvekin.reporting.i18n.translation import _, use_locale


@pytest.mark.parametrize(
    "arguments",
    [
        "--help",
        "cluster --help",
        "clustre",
        "cluster",
        "cluster a.csv --out",
        "cluster a.csv --out b --place",
        "cluster a.csv --out b --compare shap",
        "cluster a.csv --out b --compare 0",
        "cluster a.csv --out b --no-report=1",
        "cluster a.csv --out b --co 1",
        "cluster a.csv --out b --unknown",
        "serve --port x",
    ],
)
def test_every_printed_message_is_translated(arguments, monkeypatch, capsys):
    untranslated = []

    def record_lookup(message):
        if _(message) == message:
            untranslated.append(message)
        return _(message)

    monkeypatch.setattr(localization, "_", record_lookup)
    monkeypatch.setattr(argparse, "_", argparse._)  # restores it after the test
    with pytest.raises(SystemExit):
        run_cli(["--language", "zh", *arguments.split()])
    output = "".join(capsys.readouterr())
    patterns = [
        ".*".join(map(re.escape, re.split(r"%(?:\(\w+\))?[rs]", message)))
        for message in untranslated
    ]
    assert [pattern for pattern in patterns if re.search(pattern, output)] == []


def test_a_suggestion_is_translated(capsys):
    localization.translate_argparse()
    with use_locale("zh"), pytest.raises(SystemExit):
        parser = _build_parser()
        parser.suggest_on_error = True  # the default from Python 3.15
        parser.parse_args(["clustre"])
    assert "您是否想输入'cluster'？" in capsys.readouterr().err


@pytest.mark.parametrize("locale", ["en", "zh"])
@pytest.mark.parametrize("command", ["cluster", "serve"])
def test_color_does_not_change_the_layout_of_help(command, locale, monkeypatch, capsys):
    outputs = []
    for has_color in "01":
        monkeypatch.setenv("PYTHON_COLORS", has_color)
        with pytest.raises(SystemExit):
            run_cli([command, "--help", "--language", locale])
        outputs.append(capsys.readouterr().out)
    plain, colored = outputs
    assert colored != plain
    assert re.sub("\x1b\\[[\\d;]*m", "", colored) == plain
