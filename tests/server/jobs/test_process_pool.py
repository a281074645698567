"""Recovery of the process pool from crashes and cancelled tasks."""

import os
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial

import psutil
import pytest

from curvekin.server.jobs import process_pool
from curvekin.server.jobs.process_pool import WorkerProcessPool
from tests.support.server_helpers import TIMEOUT_SECONDS, wait_until

UNSET_EVENT = threading.Event()


@pytest.fixture
def workers(monkeypatch):
    monkeypatch.setattr(process_pool, "_initialize_worker", None)  # its imports take seconds
    pool = WorkerProcessPool(2)
    yield pool
    pool.shutdown()


def test_a_task_whose_process_dies_is_retried_without_affecting_others(workers, tmp_path):
    def submit_blocking_task(name):
        script = (
            f"import os, pathlib, time\ndirectory = pathlib.Path({str(tmp_path)!r})\n"
            f"(directory / f'{name} {{os.getpid()}}').touch()\n"
            "while not (directory / 'end').exists(): time.sleep(0.01)"
        )
        return executor.submit(workers.run_task, partial(exec, script, {}), UNSET_EVENT)

    def list_pids(name):
        return [int(path.name.split()[1]) for path in tmp_path.glob(f"{name} *")]

    with ThreadPoolExecutor() as executor:
        futures = submit_blocking_task("killed"), submit_blocking_task("other")
        wait_until(lambda: list_pids("other"))
        psutil.Process(wait_until(lambda: list_pids("killed"))[0]).kill()
        (tmp_path / "end").touch()
        assert [future.result(TIMEOUT_SECONDS) for future in futures] == [None, None]
    assert [len(list_pids(name)) for name in ("killed", "other")] == [2, 1]


def test_a_task_that_always_crashes_fails_and_the_pool_recovers(workers):
    with pytest.raises(BrokenProcessPool):
        workers.run_task(partial(os._exit, 1), UNSET_EVENT)
    assert workers.run_task(os.getpid, UNSET_EVENT) != os.getpid()


def test_the_process_of_a_cancelled_task_is_terminated_after_the_grace_period(workers, monkeypatch):
    monkeypatch.setattr(process_pool, "_GRACE_PERIOD_SECONDS", 0.05)
    pid, stop_event = workers.run_task(os.getpid, UNSET_EVENT), threading.Event()
    stop_event.set()
    with pytest.raises(CancelledError):
        workers.run_task(partial(time.sleep, 10 * TIMEOUT_SECONDS), stop_event)
    wait_until(lambda: not psutil.pid_exists(pid))
