"""The Dockerfile's instructions, run without Docker in a temporary directory and on loopback."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
import requests
import yaml

from curvekin.cli.parser import _build_parser
from curvekin.server.config import SERVER_OPTIONS, ServerConfig
from tests.support.http_client import DashboardClient
from tests.support.server_helpers import CSV_CONTENT, ROOT, has_clustering_result

INSTRUCTIONS = re.findall(r"^([A-Z]+) (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)


def get_dockerfile_arguments(instruction):
    return [arguments for name, arguments in INSTRUCTIONS if name == instruction]


def run_command(*arguments, **options):
    result = subprocess.run(arguments, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


def make_world_readable(directory, copy_path, *ignore_patterns):
    """Return `directory`, or a copy at `copy_path` if other users cannot traverse to it."""

    def link_or_copy(source, target):
        try:
            os.link(os.path.realpath(source), target)
        except OSError:
            shutil.copy2(source, target)

    directory = Path(directory).resolve()
    if os.geteuid() or all(path.stat().st_mode & 1 for path in (directory, *directory.parents)):
        return directory
    shutil.copytree(
        directory,
        copy_path,
        ignore=shutil.ignore_patterns(*ignore_patterns),
        copy_function=link_or_copy,
    )
    return copy_path


class Image:
    """A simulated image: a virtual environment under `root`, built by the RUN instructions."""

    def __init__(self, root):
        self.root = root
        base = make_world_readable(
            sys.base_prefix, root / "python", "site-packages", "test", "include"
        )
        self.environment = os.environ | {"LD_LIBRARY_PATH": str(base / "lib")}
        self.environment.pop("PYTHONPATH", None)
        python = base / "bin" / f"python{sysconfig.get_python_version()}"
        run_command(python, "-m", "venv", "--without-pip", root / "usr", env=self.environment)
        # The test environment's libraries replace the pinned ones, and pip checks that they match.
        [self.site_packages] = root.glob("usr/lib/*/site-packages")
        libraries = make_world_readable(sysconfig.get_path("purelib"), root / "libraries")
        (self.site_packages / "libraries.pth").write_text(str(libraries))
        self.bin_directory = root / "usr" / "bin"

    def relocate_paths(self, text):
        """Prefix the image's absolute paths in `text` with `root`."""
        return re.sub(r"(?<=[ =])/(source|data|keys)\b", rf"{self.root}/\1", text)

    def install(self):
        (source := self.root / "source").mkdir()
        for name in re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, source / name, ignore=lambda *_: ["__pycache__"])
            else:
                shutil.copy(ROOT / name, source)
        for line in get_dockerfile_arguments("RUN"):
            if line.startswith("pip "):
                arguments = shlex.split(self.relocate_paths(line))
                run_command(
                    self.bin_directory / "python",
                    "-m",
                    *arguments,
                    env=self.environment,
                    cwd=self.root,
                )
        shutil.rmtree(source)
        for path in (self.site_packages / "curvekin").glob("**/"):
            path.chmod(0o555)

    def prepare_user_options(self):
        """Create the data volume, and return Popen options for a user without a home."""
        variables = (
            assignment.split("=")
            for line in get_dockerfile_arguments("ENV")
            for assignment in self.relocate_paths(line).split()
        )
        base_environment = {
            "LD_LIBRARY_PATH": self.environment["LD_LIBRARY_PATH"],
            "HOME": str(self.root / "no"),
        }
        options = {"env": base_environment | dict(variables), "cwd": self.root}
        (self.root / "data").mkdir(0o700)
        if os.geteuid():
            return options
        user, group = map(int, get_dockerfile_arguments("USER")[-1].split(":"))
        os.chown(self.root / "data", user, group)
        return options | {"user": user, "group": group, "extra_groups": []}


@pytest.fixture
def image():
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o755)
        yield Image(Path(directory))


@pytest.mark.skipif(sys.platform != "linux", reason="the image is Linux")
def test_image_installs_read_only_and_serves_as_an_unprivileged_user(image):
    image.install()
    program, *arguments = json.loads(get_dockerfile_arguments("ENTRYPOINT")[-1]) + json.loads(
        get_dockerfile_arguments("CMD")[-1]
    )
    assert {"0.0.0.0", *get_dockerfile_arguments("EXPOSE")} < set(arguments)
    arguments = [
        {"0.0.0.0": "127.0.0.1", "8050": "0"}.get(argument, argument) for argument in arguments
    ]
    options, installed = image.prepare_user_options(), set(image.site_packages.rglob("*"))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(
        [image.bin_directory / program, *arguments], **pipes, **options
    ) as server:
        try:
            line = server.stdout.readline()
            assert "http://" in line, line + server.stdout.read()
            assert psutil.Process(server.pid).uids().effective != 0
            client, access_code = (
                DashboardClient(line.split()[3]),
                server.stdout.readline().split()[-1],
            )
            with pytest.raises(requests.HTTPError, match="403"):
                client.store_upload(CSV_CONTENT)
            client.log_in(access_code)
            assert has_clustering_result(
                client.fetch_page_text(client.store_upload(CSV_CONTENT), skip_validation=True)
            )
            port = str(urlsplit(client.address).port)
            health_program, *health_arguments = json.loads(
                get_dockerfile_arguments("HEALTHCHECK")[-1]
                .partition("CMD")[2]
                .replace("8050", port)
            )
            run_command(image.bin_directory / health_program, *health_arguments, **options)
        finally:
            server.terminate()
        assert server.stdout.read() == ""
    assert subprocess.run(
        [image.bin_directory / health_program, *health_arguments], capture_output=True, **options
    ).returncode
    assert list(image.root.glob("data/kernels/**/*.nbi"))
    assert set(image.site_packages.rglob("*")) == installed


def test_image_pins_match_the_tested_requirements():
    def read_pins(name):
        return {line.split()[0] for line in (ROOT / name).read_text().splitlines()}

    assert read_pins("requirements.txt") | read_pins("requirements-extras.txt") <= read_pins(
        "requirements-dev.txt"
    )
    assert re.fullmatch(r"python:\d+\.\d+\.\d+-\S+", *get_dockerfile_arguments("FROM"))


def test_compose_publishes_only_the_web_port_and_disables_redis_persistence(monkeypatch):
    text = re.sub(r"\$\{\w+:-(.*?)\}", r"\1", (ROOT / "compose.yaml").read_text())
    services = yaml.safe_load(text)["services"]
    published = {name: service["ports"] for name, service in services.items() if "ports" in service}
    assert published == {"web": ["127.0.0.1:8050:8050"]}
    redis = services["redis"]
    assert "--save '' --appendonly no" in shlex.join(redis["command"])
    assert (redis["tmpfs"], "volumes" in redis) == (["/data"], False)

    options = {f"CURVEKIN_{name.upper()}" for name in SERVER_OPTIONS.keys() - {"data"}}
    assert options < services["web"]["environment"].keys()
    for name, value in services["web"]["environment"].items():
        monkeypatch.setenv(name, value or "")
    config, worker = ServerConfig.load(), _build_parser().parse_args(services["worker"]["command"])
    assert config.needs_access_code
    assert {urlsplit(config.redis).hostname, config.dask.split(":")[0]} < set(services)
    assert worker.scheduler == config.dask
    assert _build_parser().parse_args(services["scheduler"]["command"]).command == "scheduler"
