"""A real scheduler and two workers, started by their commands. Start-up is slow, so one test."""

import operator
import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import numpy as np
import psutil
import pytest
from distributed import Client, Security

from curvekin.algorithms.dtw import compute_pairwise_distances
from curvekin.algorithms.parallel import run_tasks
from curvekin.cli.parser import run_cli
from curvekin.server.dask_backend import serialization
from curvekin.server.dask_backend.client import DaskClient
from tests.support.server_helpers import (
    CSV_CONTENT,
    ROOT,
    SUBJECT_NAME,
    has_clustering_result,
    wait_until,
)

SERIES = [np.random.default_rng(seed).normal(size=200 + seed % 50) for seed in range(200)]


class FailingExecutor(Executor):
    def submit(self, *_args):
        pytest.fail("a task ran on the local executor")


class DaskNodes:
    def __init__(self, directory, stack):
        self.log, self.stack = directory / "log.txt", stack
        self.scheduler, line = self.start("scheduler", "--port", "0")
        self.address = line.split()[4]
        self.workers, _ = self.start("worker", self.address, "--processes", "2", lines=2)

    def start(self, *arguments, lines=1):
        command = sys.executable, "-m", "curvekin", *arguments
        log = self.stack.enter_context(self.log.open("a"))
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True, cwd=ROOT)
        self.stack.enter_context(process)
        self.stack.callback(process.terminate)
        for _ in range(lines):
            line = process.stdout.readline()
            assert line, self.log.read_text()
        return psutil.Process(process.pid), line


@pytest.fixture
def nodes(tmp_path, monkeypatch):
    monkeypatch.setenv("CURVEKIN_DASK_KEY", str(tmp_path / "dask.pem"))
    with ExitStack() as stack:
        yield DaskNodes(tmp_path, stack)


@pytest.fixture
def dask_client(nodes):
    yield (client := DaskClient(nodes.address))
    client.shutdown()


@pytest.fixture
def remote_functions(monkeypatch):
    """Return a set that collects the names of the functions that a worker has run."""
    names, execute_remotely = set(), DaskClient._execute_remotely

    def record_remote_call(self, version, payload, stop_event):
        if response := execute_remotely(self, version, payload, stop_event):
            names.update(
                name
                for name in ("compute_dtw_tile", "accumulate_stability")
                if name.encode() in payload
            )
        return response

    monkeypatch.setattr(DaskClient, "_execute_remotely", record_remote_call)
    return names


def create_executor(dask_client, local_executor=None):
    return dask_client.create_executor(
        "test", threading.Event(), local_executor or FailingExecutor()
    )


def test_dask_gives_the_local_results_and_survives_its_failures(
    nodes, dask_client, start_instance, remote_functions, tmp_path, monkeypatch, caplog
):
    expected = compute_pairwise_distances(SERIES)
    assert np.array_equal(
        compute_pairwise_distances(SERIES, executor=create_executor(dask_client)), expected
    )
    assert_cluster_is_private(nodes, tmp_path)
    assert_page_and_cli_match_local(nodes, start_instance, remote_functions, tmp_path, monkeypatch)

    with pytest.raises(ValueError, match=SUBJECT_NAME):
        create_executor(dask_client).submit(int, SUBJECT_NAME).result()
    create_executor(dask_client).submit(warnings.warn, SUBJECT_NAME).result()
    assert "UserWarning" in nodes.log.read_text()
    with monkeypatch.context() as patch, ThreadPoolExecutor() as local_executor:
        patch.setattr(serialization, "compute_code_version", lambda: "other")
        assert (
            create_executor(dask_client, local_executor).submit(os.getpid).result() == os.getpid()
        )
        assert "another version" in caplog.text

    # A worker dies during the first attempt at a task, and the other reruns it.
    crash_script = f"import os\nif not os.path.exists({str(tmp_path / 'died')!r}):\n"
    crash_script += f"    open({str(tmp_path / 'died')!r}, 'w'), os._exit(1)"
    tasks = [(partial(pow, 2, 3),), (partial(exec, crash_script, {}),), (partial(pow, 3, 2),)]
    assert list(run_tasks(create_executor(dask_client), operator.call, tasks)) == [8, None, 9]
    assert (tmp_path / "died").exists()
    assert SUBJECT_NAME not in nodes.log.read_text()

    # The scheduler dies during a job.
    def kill_scheduler(_fraction):
        if nodes.scheduler.status() != psutil.STATUS_ZOMBIE:
            nodes.scheduler.kill()

    with ThreadPoolExecutor(2) as local_executor:
        distances = compute_pairwise_distances(
            SERIES, executor=create_executor(dask_client, local_executor), progress=kill_scheduler
        )
    assert np.array_equal(distances, expected)
    wait_until(lambda: "No Dask worker" in caplog.text)
    nodes.start("scheduler", "--port", nodes.address.rpartition(":")[2])
    wait_until(lambda: dask_client.thread_count)
    assert create_executor(dask_client).submit(os.getppid).result() == nodes.workers.pid


def assert_cluster_is_private(nodes, directory):
    processes = nodes.scheduler, nodes.workers, *nodes.workers.children()
    sockets = (connection for process in processes for connection in process.net_connections())
    assert {connection.laddr.ip for connection in sockets if connection.status == "LISTEN"} == {
        "127.0.0.1"
    }
    assert os.name == "nt" or (directory / "dask.pem").stat().st_mode & 0o077 == 0
    other_security = Security.temporary()
    other_security.tls_ca_file = str(directory / "dask.pem")  # so only the scheduler can reject it
    with pytest.raises(OSError):
        Client(nodes.address, security=other_security, timeout=0.5)


def assert_page_and_cli_match_local(
    nodes, start_instance, remote_functions, directory, monkeypatch
):
    def run_page_and_cli(name):
        tab = start_instance(data=directory / name).open_tab()
        page = tab.fetch_page_text(tab.store_upload(CSV_CONTENT))
        function_sets = [set(remote_functions)]
        remote_functions.clear()
        arguments = (
            "cluster",
            directory / "table.csv",
            "--no-report",
            "--out",
            directory / name / "out",
        )
        assert run_cli(list(map(str, arguments))) == 0
        return (
            page,
            (directory / name / "out" / "groups.csv").read_text(),
            [*function_sets, set(remote_functions)],
        )

    (directory / "table.csv").write_bytes(CSV_CONTENT)
    remote_functions.clear()
    *local, function_sets = run_page_and_cli("local")
    assert (has_clustering_result(local[0]), function_sets) == (True, [set(), set()])
    monkeypatch.setenv("CURVEKIN_DASK", nodes.address)
    assert run_page_and_cli("dask") == (*local, [{"compute_dtw_tile", "accumulate_stability"}] * 2)
