"""Runs every command in the manual. The commands of a page run in order, in one directory."""

import argparse
import importlib
import os
import re
import runpy
import shlex
import shutil
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from unittest.mock import Mock

import pytest
from waitress import wasyncore
from waitress.server import create_server

import run as launcher
from curvekin.cli import parser
from curvekin.server import wsgi
from tests.support.manual_inputs import write_inputs
from tests.support.manual_pages import PAGES, ROOT, find_commands, find_python_examples

# These need the network or a Docker engine, or would rewrite the checkout.
SKIP_REASONS = {
    r"python run\.py test": "it is the run that this test is part of",
    r"pip install \.": "test_packaging.py installs the checkout",
    r"docker (build|run|compose) .*": "test_image.py runs the image's own commands",
    r"pip install (--no-deps )?(augurs|aeon|tslearn)[\w ]*": "other tools, for a benchmark",
    r"uv export .* -o requirements(-dev)?\.txt": "it rewrites the pins",
}
MOCKED_MODULES = "augurs", "aeon", "aeon.distances"


class ArgumentsParsedError(Exception):
    """Stops a benchmark before it measures."""


class Terminal:
    """Runs shell lines in process. Servers always listen on loopback and a free port."""

    def run(self, line):
        tokens = shlex.split(line, comments=True)
        with pytest.MonkeyPatch.context() as self.patch:
            while re.fullmatch(r"[A-Z_]+=.*", tokens[0]):
                name, value = tokens.pop(0).split("=", 1)
                self.patch.setenv(name, value)
            match tokens:
                case _ if any(re.fullmatch(pattern, " ".join(tokens)) for pattern in SKIP_REASONS):
                    pass
                case ["curvekin", *arguments]:
                    self.run_curvekin(arguments)
                case ["python", "run.py", *arguments]:
                    self.patch.setattr(launcher, "install", Mock())
                    self.patch.setattr(os, "execv", lambda _, line: sys.exit(line))
                    with pytest.raises(SystemExit) as exec_call:
                        launcher.main(arguments)
                    assert exec_call.value.code[1:3] == ["-m", "curvekin"]
                    self.run_curvekin(exec_call.value.code[3:])
                case ["python", "-m", module, *arguments]:
                    self.load_module(module, arguments)
                case ["pip", "install", extras] if extras.startswith(".["):
                    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
                    assert set(extras[2:-1].split(",")) <= set(project["optional-dependencies"])
                case _:
                    pytest.fail(f"no way to run: {line}")

    def run_curvekin(self, arguments):
        if "--help" in arguments:
            with pytest.raises(SystemExit, match="0"):
                parser.run_cli(arguments)
            return
        options = parser._build_parser().parse_args(arguments)
        if options.command in ("scheduler", "worker") or "CURVEKIN_DASK" in os.environ:
            return  # test_dask.py runs these against one another
        if options.command in (None, "serve"):
            self.serve(arguments, getattr(options, "prefix", None) or "")
        else:
            if options.out.exists():
                (shutil.rmtree if options.out.is_dir() else Path.unlink)(options.out)
            assert parser.run_cli(arguments) == 0
            assert (
                (options.out / "groups.csv" if options.out.is_dir() else options.out).stat().st_size
            )

    def serve(self, arguments, prefix):
        responses, listen = [], wsgi._create_listener

        def fetch_path(port, path):
            (connection := HTTPConnection("127.0.0.1", port, timeout=60)).request("GET", path)
            with connection.getresponse() as response:
                return response.status, response.read()

        def fetch_and_stop(app, **options):
            server = create_server(app, map=(sockets := {}), **options)
            with ThreadPoolExecutor(1) as executor:
                for path in ("/health", "/"):
                    future = executor.submit(fetch_path, server.effective_port, prefix + path)
                    while not future.done():
                        wasyncore.loop(0.01, map=sockets, count=1)
                    responses.append(future.result())
            server.task_dispatcher.shutdown()
            wasyncore.close_all(sockets)
            raise KeyboardInterrupt

        self.patch.setattr(wsgi, "_create_listener", lambda *_arguments: listen("127.0.0.1", 0))
        self.patch.setattr(wsgi, "create_server", fetch_and_stop)
        for name in ("_warm_up_pools", "signal", "webbrowser"):
            self.patch.setattr(wsgi, name, Mock())
        parser.run_cli(arguments)
        (status, _), (_, page) = responses
        assert status == 200
        assert b"<title>Curvekin</title>" in page

    def load_module(self, module, arguments):
        """Import a benchmark or tool, and parse its arguments if it takes any."""
        parse = argparse.ArgumentParser.parse_args

        def parse_and_stop(parser):
            raise ArgumentsParsedError(parse(parser, arguments))

        for name in MOCKED_MODULES:
            self.patch.setitem(sys.modules, name, Mock())
        if (ROOT / module.replace(".", "/")).is_dir():
            module += ".__main__"
        path = importlib.import_module(module).__file__
        source = Path(path).read_text("utf-8")
        assert '__name__ == "__main__"' in source
        if "parse_args(" not in source:
            assert not arguments
            return
        self.patch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
        with pytest.raises(ArgumentsParsedError):
            runpy.run_path(path, run_name="__main__")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    write_inputs(directory := tmp_path_factory.mktemp("inputs"))
    return directory


@pytest.fixture
def terminal(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))
    for name in [name for name in os.environ if name.startswith("CURVEKIN_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("CURVEKIN_DATA", str(tmp_path / "data"))
    return Terminal()


def iter_unique_commands_by_page():
    """Yield each page's commands that no earlier page has. The command reference comes last."""
    seen = set()
    for page in sorted(PAGES, key=lambda page: page.name == "commands.md"):
        lines = {
            re.sub(r"^python run\.py| +#.*|^curvekin", "", line): line
            for line in find_commands(page)
        }
        if unseen_lines := [line for arguments, line in lines.items() if arguments not in seen]:
            yield pytest.param(unseen_lines, id=page.name)
        seen.update(lines)


@pytest.mark.parametrize("lines", [*iter_unique_commands_by_page()])
def test_the_commands_of_a_page_run(lines, terminal):
    for line in lines:
        print("$", line)
        terminal.run(line)


@pytest.mark.usefixtures("terminal")
@pytest.mark.parametrize("page", [*filter(find_python_examples, PAGES)], ids=lambda page: page.name)
def test_the_python_examples_of_a_page_run(page):
    namespace = {}
    for number, source in enumerate(find_python_examples(page), start=1):
        exec(compile(source, f"{page.name}, example {number}", "exec"), namespace)
    assert "curvekin" in namespace


@pytest.mark.parametrize(
    "line",
    [
        "make groups",
        "curvekin cluster absent.csv --out groups",
        "curvekin cluster curves.csv --colour red --out groups",
        "python -m benchmarks.absent",
        "python -m benchmarks.sparse_model absent",
    ],
)
def test_an_invalid_command_fails(line, terminal):
    with pytest.raises((pytest.fail.Exception, AssertionError, SystemExit, ImportError)):
        terminal.run(line)
