"""Persistent worker processes, for tasks that would hold the GIL and stall requests."""

import gc
import importlib
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from typing import Any

from curvekin.server.jobs.scheduler import Task
from curvekin.server.logs import redact_warnings

_POLL_INTERVAL_SECONDS = 0.1
# A cancelled task may run this long, which is about the start-up time of a new process.
_GRACE_PERIOD_SECONDS = 2.0


def _create_worker() -> ProcessPoolExecutor:
    """Return a single-process executor, so that a crash fails no other session's task."""
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(1, context, _initialize_worker, gc.get_threshold())


class WorkerProcessPool:
    """At most `count` threads may call `run_task` at once. Processes start on first use."""

    def __init__(self, count: int) -> None:
        # The most recently used worker is on the right, and the newest on the left.
        self._idle_workers = deque(_create_worker() for _ in range(count))
        self._warmup_task: Task | None = None
        self._closed = False

    def run_task(self, task: Task, stop_event: threading.Event) -> Any:
        """Run `task` in a worker process, and retry once if that process dies."""
        try:
            return self._run_on_worker(task, stop_event, self._idle_workers.pop)
        except BrokenProcessPool:
            return self._run_on_worker(task, stop_event, self._idle_workers.popleft)

    def _run_on_worker(
        self,
        task: Task,
        stop_event: threading.Event,
        acquire_worker: Callable[[], ProcessPoolExecutor],
    ) -> Any:
        try:
            worker, is_healthy = acquire_worker(), False
        except IndexError:  # after `shutdown`
            raise CancelledError from None
        try:
            future, last_active_at = worker.submit(task), time.monotonic()
            while not wait([future], _POLL_INTERVAL_SECONDS).done:
                if not stop_event.is_set():
                    last_active_at = time.monotonic()
                if self._closed or time.monotonic() - last_active_at > _GRACE_PERIOD_SECONDS:
                    raise CancelledError
            is_healthy = not isinstance(future.exception(), BrokenProcessPool)
            return future.result()
        finally:
            self._release_worker(worker, is_healthy)

    def _release_worker(self, worker: ProcessPoolExecutor, is_healthy: bool) -> None:
        if is_healthy and not self._closed:
            self._idle_workers.append(worker)
            return
        worker.terminate_workers()
        if not self._closed:
            self._idle_workers.appendleft(replacement := _create_worker())
            if self._warmup_task:
                replacement.submit(self._warmup_task)

    def warm_up(self, task: Callable[[], object]) -> None:
        """Run `task` in each idle worker, and in every later replacement."""
        self._warmup_task = task
        for worker in list(self._idle_workers):
            worker.submit(task)

    def shutdown(self) -> None:
        """Terminate idle workers. Busy ones are terminated at their next poll."""
        self._closed = True
        with suppress(IndexError):
            while True:
                self._idle_workers.pop().terminate_workers()


def _initialize_worker(*gc_thresholds: int) -> None:
    gc.set_threshold(*gc_thresholds)
    configure_worker_process()
    importlib.import_module("curvekin.analyses.loading.pipeline")


def configure_worker_process() -> None:
    """Redact warnings, ignore SIGINT, and exit when the parent process does."""
    redact_warnings()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl+C
    threading.Thread(target=_watch_parent_process, daemon=True).start()


def _watch_parent_process() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
