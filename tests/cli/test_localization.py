"""Language detection and Chinese output of the command line."""

import json

import pandas as pd
import pytest

from curvekin.cli.localization import detect_language
from curvekin.cli.parser import run_cli
from curvekin.reporting.i18n.formatting import measure_text_width
from tests.support.chinese_text import find_punctuation_errors
from tests.support.synthetic_data import make_three_cluster_table


@pytest.mark.parametrize(
    ("arguments", "variables", "language"),
    [
        ("", {"LANG": "zh_CN.UTF-8"}, "zh"),
        ("", {"LANG": "zh_CN.UTF-8", "LC_ALL": "C"}, "en"),
        ("", {"LANG": "de_DE.UTF-8"}, "en"),
        ("cluster a.csv --language en", {"LANG": "zh_CN.UTF-8"}, "en"),
        ("--language=zh cluster --help", {"LANG": "C"}, "zh"),
        ("--language", {"LANG": "C"}, "en"),
    ],
)
def test_language_flag_overrides_the_locale(monkeypatch, arguments, variables, language):
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.setenv(name, variables.get(name, ""))
    assert detect_language(arguments.split()) == language


def test_help_and_usage_errors_are_chinese_and_fit_the_terminal(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    with pytest.raises(SystemExit):
        run_cli(["squad", "--help", "--language", "zh"])
    usage, _, help_text = capsys.readouterr().out.partition("\n\n")
    assert usage.startswith("用法：") and "显示此帮助并退出" in help_text
    assert (
        max(measure_text_width(line) for line in help_text.splitlines() if not line.isascii()) <= 80
    )
    assert find_punctuation_errors(help_text.replace(":\n", "\n")) == []
    with pytest.raises(SystemExit):
        run_cli(["--language", "zh", "cluster", "a.csv"])
    assert capsys.readouterr().err.endswith("错误：缺少必需的参数：--out\n")


def test_messages_are_translated_and_machine_readable_output_is_not(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    make_three_cluster_table(12).to_csv("table.csv", index=False)
    summaries = {}
    for language in ("en", "zh"):
        assert (
            run_cli(f"cluster table.csv --no-report --out {language} --language {language}".split())
            == 0
        )
        summaries[language] = json.loads((tmp_path / language / "summary.json").read_bytes())
    assert "  第3组：4个个体\n" in capsys.readouterr().out
    pd.testing.assert_frame_equal(pd.read_csv("en/groups.csv"), pd.read_csv("zh/groups.csv"))
    assert summaries["en"].keys() == summaries["zh"].keys()
    assert all(summaries["en"][key] == summaries["zh"][key] for key in ("settings", "structure"))
    assert "曲线按形态比较，允许时间上有错动。" in summaries["zh"]["notes"]
