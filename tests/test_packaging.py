"""Curvekin installed outside the checkout, with the libraries of the test environment."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pandas as pd
import pytest

from tests.support.dashboard import start_server
from tests.support.http_client import DashboardClient
from tests.support.synthetic_data import get_true_labels, make_three_cluster_table

ROOT = Path(__file__).parents[1]
LAYERS = "cli api estimators app components server reporting analyses cohort algorithms".split()

API_SCRIPT = """
import sys
import curvekin

assert curvekin.__file__.startswith(sys.prefix)
curvekin.cluster_cohort(sys.argv[1]).write_table(sys.argv[2])
"""
DASK_SCRIPT = f"""
from unittest.mock import Mock
from curvekin.server.dask_backend import serialization

serialization.deserialize_result = Mock(wraps=serialization.deserialize_result)
{API_SCRIPT}
assert serialization.deserialize_result.called, "no task ran on a worker"
"""


@dataclass(frozen=True)
class Installation:
    scripts: Path
    site_packages: Path

    def read_package_files(self):
        package = self.site_packages / "curvekin"
        paths = filter(Path.is_file, package.rglob("*"))
        return {
            path.relative_to(package).as_posix(): path.read_bytes()
            for path in paths
            if path.parent.name != "__pycache__"
        }


def run_command(*arguments, directory=None):
    process = subprocess.run(arguments, cwd=directory, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process


def copy_sources(directory):
    """Copy the checkout as git would, without the links that `run.py test` creates."""

    def select_ignored(parent, names):
        ignored = shutil.ignore_patterns(".*", "__pycache__", "dist")(parent, names)
        paths = (Path(parent, name) for name in names)
        return ignored | {path.name for path in paths if path.is_symlink() or path.is_junction()}

    return shutil.copytree(ROOT, directory, ignore=select_ignored)


def build_wheel(sources):
    """Build the wheel from the source distribution, which checks both."""
    run_command(sys.executable, "-m", "build", "--outdir", sources.parent / "dist", sources)
    [wheel] = (sources.parent / "dist").glob("*.whl")
    return wheel


def create_git_url(sources):
    author = "-c", "user.name=Test", "-c", "user.email=test@example.org"
    for arguments in (
        ["init"],
        ["add", "."],
        [*author, "commit", "--no-gpg-sign", "-m", "Sources"],
    ):
        run_command("git", *arguments, directory=sources)
    return f"git+{sources.as_uri()}"


def install_package(requirement, directory):
    venv.create(directory, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", {"base": directory, "platbase": directory})
    site_packages = Path(paths["purelib"])
    pip = sys.executable, "-m", "pip", "--python", directory
    run_command(*pip, "install", "--no-deps", "--no-compile", requirement)
    names = [path.name for path in site_packages.iterdir() if path.suffix != ".dist-info"]
    assert names == ["curvekin"]
    # This adds the libraries without their own .pth files, which would lead to the checkout.
    (site_packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return Installation(Path(paths["scripts"]), site_packages)


@contextmanager
def start_dask(installation):
    """Yield the address of a loopback scheduler that has one worker."""
    with ExitStack() as stack:

        def start_node(*arguments):
            command = installation.scripts / "curvekin", *arguments
            process = stack.enter_context(
                subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
            )
            stack.callback(process.terminate)
            return process.stdout.readline()

        address = start_node("scheduler", "--port", "0").split()[4]
        assert "joined" in start_node("worker", address, "--processes", "1")
        yield address


def assert_true_clusters(source):
    groups = pd.read_csv(source)
    assert (groups["group"] - 1).tolist() == get_true_labels(groups["subject"])


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("CURVEKIN_DASK_KEY", str(tmp_path / "dask.pem"))
    monkeypatch.chdir(tmp_path)


def test_every_interface_clusters_after_installation(tmp_path, monkeypatch):
    """One test, because each installation compiles the kernels again."""
    sources = copy_sources(tmp_path / "sources")
    installation = install_package(build_wheel(sources), tmp_path / "from_wheel")
    git_installation = install_package(create_git_url(sources), tmp_path / "from_git")
    sources.rename(tmp_path / "moved")
    # The two are identical, so the checks below hold for both.
    assert installation.read_package_files() == git_installation.read_package_files()
    assert "py.typed" in installation.read_package_files()

    make_three_cluster_table().to_csv("table.csv", index=False)
    program, python = installation.scripts / "curvekin", installation.scripts / "python"
    run_command(program, "cluster", "table.csv", "--out", "out", "--language", "zh")
    assert "各组曲线" in Path("out/report.html").read_text("utf-8")
    assert_true_clusters("out/groups.csv")

    run_command(python, "-c", API_SCRIPT, "table.csv", "api.csv")
    assert_true_clusters("api.csv")

    command = program, "serve", "--no-browser", "--port", "0"
    with start_server(tmp_path, command, tmp_path) as address:
        for asset in (ROOT / "assets").glob("[!.]*.*"):
            with build_opener(ProxyHandler({})).open(f"{address}assets/{asset.name}") as response:
                assert response.read() == asset.read_bytes()
        client = DashboardClient(address)
        client.session.get(address, timeout=60)
        uploads = client.store_upload(Path("table.csv").read_bytes())
        assert_true_clusters(BytesIO(client.download("groups.csv", uploads)["content"]))
    assert Path("log.txt").read_text() == ""

    with start_dask(installation) as address:
        monkeypatch.setenv("CURVEKIN_DASK", address)
        assert run_command(python, "-c", DASK_SCRIPT, "table.csv", "dask.csv").stderr == ""
    assert_true_clusters("dask.csv")


def test_a_checkout_without_links_imports_every_layer(tmp_path):
    sources = copy_sources(tmp_path / "sources")
    assert not (sources / "curvekin" / "algorithms").exists()
    script = "".join(
        f"import curvekin.{layer} as layer; print(layer.__file__)\n" for layer in LAYERS
    )
    paths = run_command(sys.executable, "-c", script, directory=sources).stdout.splitlines()
    assert [Path(path).is_relative_to(sources.resolve()) for path in paths] == [True] * len(LAYERS)
