"""Sets up a virtual environment in `.venv` on first use, then runs Curvekin or its checks.

python run.py              open the dashboard
python run.py cluster ...  any `curvekin` command
python run.py test         lint, types, import rules and tests; further arguments go to pytest

This file runs on Python 3.7 and later, so that an old interpreter can start a supported one.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Iterator, NamedTuple

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / "python"
MIN_VERSION = "3.14"
_PROBE_SCRIPT = "import sys; print('%d.%d' % sys.version_info[:2])"
_PROBE_TIMEOUT_SECONDS = 30


class Interpreter(NamedTuple):
    """`command` starts it, and `version` is "major.minor"."""

    command: list[str]
    version: str


def parse_version(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def read_preferred_version() -> str:
    return (ROOT / ".python-version").read_text(encoding="utf-8").strip()


def probe_version(command: list[str]) -> str | None:
    """Return the interpreter's "major.minor", or None if `command` fails, as a pyenv shim may."""
    try:
        output = subprocess.check_output(
            [*command, "-c", _PROBE_SCRIPT],
            cwd=ROOT,  # pyenv reads .python-version from the working directory
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_PROBE_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return output.decode(errors="replace").strip()


def list_candidate_commands(version: str) -> Iterator[list[str]]:
    """Yield the Windows launcher and every match on PATH, since the first may be a broken shim."""
    launcher = shutil.which("py")
    if launcher:
        yield [launcher, f"-{version}"]
    for name in (f"python{version}", "python3", "python"):
        for directory in os.get_exec_path():
            executable = shutil.which(name, path=directory)
            if executable:
                yield [str(Path(executable).absolute())]


def select_interpreter(environment_version: str | None) -> Interpreter:
    """Return the preferred version if it is installed, or else the running one if supported."""
    preferred_version = read_preferred_version()
    running = Interpreter([sys.executable], "{}.{}".format(*sys.version_info))
    if environment_version == preferred_version:
        return Interpreter([str(PYTHON)], preferred_version)
    if running.version == preferred_version:
        return running
    for command in list_candidate_commands(preferred_version):
        if probe_version(command) == preferred_version:
            return Interpreter(command, preferred_version)
    if parse_version(running.version) < parse_version(MIN_VERSION):
        sys.exit(
            f"Curvekin requires Python {MIN_VERSION} or later, and this is {running.version}. "
            f"Install Python {preferred_version} from python.org, then run this command again."
        )
    return running


def create_environment(interpreter: Interpreter) -> None:
    """Create `.venv`, replacing any existing one."""
    print(f"Creating {ENVIRONMENT} with Python {interpreter.version}.", flush=True)
    command = [*interpreter.command, "-m", "venv", "--clear", str(ENVIRONMENT.resolve())]
    if subprocess.call(command, cwd=ROOT):
        sys.exit(
            f"Could not create {ENVIRONMENT}. Close any program that uses it, delete it, and run "
            "this command again. On Debian and Ubuntu, first install the package "
            f"python{interpreter.version}-venv."
        )


def format_install_error(version: str) -> str:
    preferred_version = read_preferred_version()
    message = (
        f"Could not install Curvekin's libraries on Python {version}; pip's error is above.\n"
        "Check the network connection and the free disk space, delete .venv, and run this "
        "command again."
    )
    if version != preferred_version:
        message += (
            f"\nIf a library failed to build, it has no wheel for Python {version} (orjson then "
            f"needs Rust and a C compiler). Install Python {preferred_version} from python.org, "
            "which needs neither, and run this command again: it is selected automatically."
        )
    return message


def install(pins: Path) -> None:
    """Install the pinned libraries and this checkout, unless `.venv` is up to date."""
    environment_version = probe_version([str(PYTHON)])
    interpreter = select_interpreter(environment_version)
    if interpreter.version != environment_version:
        create_environment(interpreter)
    receipt = ENVIRONMENT / f"installed-{pins.name}"
    expected_receipt = str(ROOT) + pins.read_text(encoding="utf-8")
    if receipt.exists() and receipt.read_text(encoding="utf-8") == expected_receipt:
        return
    print("Setting up Curvekin. This takes a few minutes, once.", flush=True)
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    try:
        # An interrupted first run, or another tool, leaves an environment without pip.
        subprocess.run([str(PYTHON), "-m", "ensurepip"], stdout=subprocess.DEVNULL, check=True)
        subprocess.run([*pip, "--requirement", str(pins)], check=True)
        subprocess.run([*pip, "--no-deps", "--editable", str(ROOT)], check=True)
    except subprocess.CalledProcessError:
        sys.exit(format_install_error(interpreter.version))
    receipt.write_text(expected_receipt, encoding="utf-8")


def link_subpackages() -> None:
    """Mirror the wheel's layout with links, since type checkers and editors ignore `__path__`."""
    for name in ("app.py", "components", "algorithms"):
        link = ROOT / "curvekin" / name
        if not link.is_symlink():
            link.symlink_to(Path("..", name), target_is_directory=(ROOT / name).is_dir())


def main(arguments: list[str]) -> None:
    if arguments[:1] != ["test"]:
        install(ROOT / "requirements.txt")
        command = [str(PYTHON), "-m", "curvekin", *arguments]
        if os.name != "nt":
            os.execv(PYTHON, command)  # so that a signal reaches Curvekin itself
        subprocess.run(command, check=True)
        return
    install(ROOT / "requirements-dev.txt")
    link_subpackages()
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests already fill every core
    for program, *options in (
        ("ruff", "check"),
        ("ruff", "format", "--check"),
        ("mypy",),
        ("lint-imports",),
        ("pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal", *arguments[1:]),
    ):
        subprocess.run([str(PROGRAMS / program), *options], cwd=ROOT, check=True)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
    except KeyboardInterrupt:
        sys.exit(130)
