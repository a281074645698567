"""run.py in a temporary checkout, with shell scripts in place of other interpreters."""

import ast
import importlib.util
import os
import shutil
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).parents[1]

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the fake interpreters are shell scripts")


def write_interpreter(path, version, pip_status=0):
    """Write a script that reports `version`, creates environments and logs its pip calls."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f"""#!/bin/sh
PATH={os.defpath}
[ "$1" = -{version} ] && shift
case "$1 $2" in
  -c*) echo {version} ;;
  "-m venv") [ "$3" = --clear ] && rm -rf "$4"; mkdir -p "$4/bin"; cp "$0" "$4/bin/python" ;;
  "-m ensurepip") ;;
  "-m pip") echo "$@" >> "$0.log"; exit {pip_status} ;;
  *) exit 1 ;;
esac
"""
    )
    path.chmod(0o755)
    return path


@pytest.fixture
def load_launcher(tmp_path, monkeypatch):
    """Return a function that loads a copy of run.py as if `running_version` had started it."""
    shutil.copy(ROOT / "run.py", tmp_path)
    (tmp_path / ".python-version").write_text("3.14\n")
    (tmp_path / "requirements.txt").write_text("")
    monkeypatch.setenv("PATH", os.pathsep.join(str(tmp_path / name) for name in ("shims", "bin")))

    def load(running_version, pip_status=0):
        spec = importlib.util.spec_from_file_location("launcher", tmp_path / "run.py")
        launcher = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(launcher)
        launcher.sys = SimpleNamespace(
            executable=str(write_interpreter(tmp_path / "running", running_version, pip_status)),
            version_info=launcher.parse_version(running_version),
            exit=sys.exit,
        )
        return launcher

    return load


def install_and_get_version(launcher):
    launcher.install(launcher.ROOT / "requirements.txt")
    return launcher.probe_version([str(launcher.PYTHON)])


def count_pip_calls(launcher):
    return len((launcher.PROGRAMS / "python.log").read_text().splitlines())


@pytest.mark.parametrize("running_version", ["3.11", "3.15"])
@pytest.mark.parametrize("name", ["python3.14", "python", "py"])
def test_the_preferred_version_is_selected(load_launcher, tmp_path, running_version, name):
    write_interpreter(tmp_path / "bin" / name, "3.14")
    assert install_and_get_version(load_launcher(running_version)) == "3.14"


def test_a_failing_shim_is_skipped(load_launcher, tmp_path):
    write_interpreter(tmp_path / "shims" / "python3.14", "3.14").write_text("#!/bin/sh\nexit 127")
    assert install_and_get_version(load_launcher("3.15")) == "3.15"
    write_interpreter(tmp_path / "bin" / "python3.14", "3.14")
    assert install_and_get_version(load_launcher("3.15")) == "3.14"


def test_an_unsupported_interpreter_exits_and_keeps_the_environment(load_launcher, tmp_path):
    python = write_interpreter(tmp_path / ".venv" / "bin" / "python", "3.11")
    with pytest.raises(SystemExit, match=r"3\.14 or later, and this is 3\.11"):
        install_and_get_version(load_launcher("3.11"))
    assert python.exists()


@pytest.mark.parametrize("is_broken", [False, True])
def test_an_outdated_environment_is_rebuilt_despite_its_install_marker(load_launcher, is_broken):
    launcher = load_launcher("3.14")
    write_interpreter(launcher.PYTHON, "3.11")
    if is_broken:
        launcher.PYTHON.unlink()
    (launcher.ENVIRONMENT / "installed-requirements.txt").write_text(str(launcher.ROOT))
    assert install_and_get_version(launcher) == "3.14"
    assert count_pip_calls(launcher) == 2


@pytest.mark.parametrize("first_version", ["3.14", "3.15"])
def test_a_current_environment_is_reused(load_launcher, capsys, first_version):
    install_and_get_version(load_launcher(first_version))
    capsys.readouterr()
    launcher = load_launcher("3.15")
    assert install_and_get_version(launcher) == first_version
    assert (count_pip_calls(launcher), capsys.readouterr().out) == (2, "")


@pytest.mark.parametrize(("version", "mentions_rust"), [("3.14", False), ("3.15", True)])
def test_a_failed_install_names_a_remedy_and_is_retried(load_launcher, version, mentions_rust):
    launcher = load_launcher(version, pip_status=1)
    for _attempt in range(2):
        with pytest.raises(SystemExit, match="run this command again") as failure:
            install_and_get_version(launcher)
    assert ("Rust" in str(failure.value)) == mentions_rust
    assert ("Install Python 3.14" in str(failure.value)) == mentions_rust


def test_the_launcher_parses_on_an_old_interpreter():
    ast.parse((ROOT / "run.py").read_text(encoding="utf-8"), feature_version=(3, 7))


def test_every_file_declares_the_same_versions(load_launcher):
    min_version = load_launcher("3.14").MIN_VERSION
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert project["requires-python"] == f">={min_version}"
    for name in ("README.md", "README.zh.md"):
        assert f"Python {min_version} " in (ROOT / name).read_text(encoding="utf-8")
    preferred_version = (ROOT / ".python-version").read_text().strip()
    assert (ROOT / "Dockerfile").read_text().startswith(f"FROM python:{preferred_version}.")
