"""Precedence and validation of the server options."""

import math
import sys

import pytest

from curvekin.cli.parser import run_cli
from curvekin.server.config import SERVER_OPTIONS, ServerConfig, format_option_flag
from tests.support.server_helpers import ROOT


def test_flags_override_variables_which_override_shared_defaults(monkeypatch):
    assert ServerConfig.load().upload_mb == math.inf
    for name, value in (("HOSTS", "lab.test"), ("JOBS", "5"), ("IDLE_HOURS", "2")):
        monkeypatch.setenv(f"CURVEKIN_{name}", value)
    config = ServerConfig.load({"jobs": "6"})
    assert (config.jobs, config.idle_hours, config.upload_mb) == (6, 2, 100)
    assert config.needs_access_code
    monkeypatch.setenv("CURVEKIN_OPEN_DEMO", "false")
    assert ServerConfig.load().needs_access_code


@pytest.mark.parametrize(
    ("arguments", "variables", "expected_text"),
    [
        ("--host 0.0.0.0", {}, "--hosts"),
        ("--proxy 127.0.0.1", {}, "--hosts"),
        ("--open-demo", {}, "--hosts"),
        ("", {"ACCESS_CODE": "long enough"}, "--hosts"),
        ("--hosts a", {"ACCESS_CODE": "short"}, "8 characters"),
        ("--hosts a --open-demo", {"ACCESS_CODE": "long enough"}, "not both"),
        ("--hosts *", {}, "--hosts"),
        ("--hosts https://lab.test", {}, "--hosts"),
        ("--hosts a --proxy nginx", {}, "--proxy"),
        ("--prefix /a/../b", {}, "--prefix"),
        ("--idle-hours 0", {}, "--idle-hours"),
        ("--memory-mb nan", {}, "--memory-mb"),
        ("", {"JOBS": "1.5"}, "--jobs"),
        ("", {"REDIS": "localhost"}, "redis://"),
        ("", {"DASK": "127.0.0.1", "DASK_KEY": "absent.pem"}, "curvekin scheduler"),
    ],
)
def test_an_unsafe_or_invalid_configuration_is_rejected(
    tmp_path, monkeypatch, capsys, arguments, variables, expected_text
):
    monkeypatch.setattr(
        "curvekin.app.serve_app", lambda *_args, **_options: pytest.fail("the server started")
    )
    for name, value in variables.items():
        monkeypatch.setenv(f"CURVEKIN_{name}", value)
    assert run_cli(["serve", "--data", str(tmp_path), *arguments.split()]) == 1
    assert expected_text in capsys.readouterr().err


def test_a_missing_extra_is_named(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "curvekin.server.dask_backend.nodes", None)
    assert run_cli(["scheduler"]) == 1
    assert "[dask]" in capsys.readouterr().err


def test_the_manual_has_every_option():
    manual = (ROOT / "docs" / "hosting.md").read_text(encoding="utf-8")
    assert [name for name in SERVER_OPTIONS if f"`{format_option_flag(name)}" not in manual] == []
