"""Runs tasks on Dask workers, and falls back to local execution on any cluster failure."""

import logging
import threading
from collections.abc import Hashable
from concurrent.futures import CancelledError, Executor
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import dask.config
from distributed import Client

from curvekin.cohort.errors import N_
from curvekin.reporting.i18n.translation import _
from curvekin.server.dask_backend import serialization
from curvekin.server.dask_backend.tls import load_security, to_tls_address
from curvekin.server.jobs.scheduler import FairSharePool, JobExecutor, Task
from curvekin.server.logs import OutageLogger

_CONNECT_TIMEOUT_SECONDS = 10
_FETCH_TIMEOUT_SECONDS = 60
_MONITOR_INTERVAL_SECONDS = 1.0
_POLL_INTERVAL_SECONDS = 0.2
_SPARE_SLOTS = 32
_NO_WORKERS_MESSAGE = N_("No Dask worker can be reached, so work runs on this machine.")
_VERSION_MISMATCH_MESSAGE = N_(
    "A Dask worker runs another version of Curvekin, so its work runs here."
)


class DaskClient:
    """A connection to a scheduler that reconnects itself. `thread_count` is 0 during an outage."""

    def __init__(self, address: str) -> None:
        self._address, self._security = to_tls_address(address), load_security()
        # These settings are process-wide, so `shutdown` restores them for a caller of the API.
        self._global_settings, logger = ExitStack(), logging.getLogger("distributed")
        self._global_settings.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
        self._global_settings.enter_context(
            dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"})
        )
        self._client: Client | None = None
        self._pool = FairSharePool("dask", 1, _SPARE_SLOTS)
        self._worker_outage = OutageLogger(_(_NO_WORKERS_MESSAGE))
        self._version_outage = OutageLogger(_(_VERSION_MISMATCH_MESSAGE))
        self._closed = threading.Event()
        self.thread_count = 0
        self._refresh_connection()
        self._monitor_thread = threading.Thread(target=self._watch_workers, daemon=True)
        self._monitor_thread.start()

    def create_executor(
        self, owner: Hashable, stop_event: threading.Event, local_executor: Executor
    ) -> Executor:
        """Return a remote executor for one job, or `local_executor` if there are no workers."""
        if not self.thread_count:
            return local_executor
        executor = JobExecutor(
            self._pool, owner, stop_event, partial(self._run_task, local_executor)
        )
        executor.is_remote = True
        return executor

    def _run_task(self, local_executor: Executor, task: Task, stop_event: threading.Event) -> Any:
        if response := self._execute_remotely(*serialization.serialize_task(task), stop_event):
            try:
                return serialization.deserialize_result(response)
            except serialization.VersionMismatchError:
                self._version_outage.record_failure()
        return local_executor.submit(task).result()

    def _execute_remotely(
        self, version: str, payload: bytes, stop_event: threading.Event
    ) -> bytes | None:
        """Return the serialized result, or None if the cluster fails.

        Dask itself reschedules the tasks of a dead worker.
        """
        client = self._client
        if client is None or not self.thread_count:
            return None
        # Dask's errors have no common base: a closed stream, a killed worker, a cancelled future.
        with suppress(Exception):
            future = client.submit(serialization.execute_task, version, payload, pure=False)
            done = threading.Event()
            future.add_done_callback(lambda _future: done.set())
            try:
                while self.thread_count and client is self._client and not stop_event.is_set():
                    if done.wait(_POLL_INTERVAL_SECONDS):
                        return bytes(future.result(_FETCH_TIMEOUT_SECONDS))
            finally:
                future.release()
        if stop_event.is_set():
            raise CancelledError
        return None

    def _watch_workers(self) -> None:
        while not self._closed.wait(_MONITOR_INTERVAL_SECONDS):
            self._refresh_connection()

    def _refresh_connection(self) -> None:
        try:
            self._client = self._client or Client(
                self._address,
                security=self._security,
                timeout=_CONNECT_TIMEOUT_SECONDS,
                set_as_default=False,
            )
            thread_counts = self._client.nthreads(callback_timeout=_FETCH_TIMEOUT_SECONDS)
            self.thread_count = sum(thread_counts.values())
        except Exception:
            self._disconnect()
        # Two slots per thread, so that transfer overlaps computation.
        self._pool.worker_count = max(2 * self.thread_count, 1)
        if self.thread_count:
            self._worker_outage.record_recovery()
        elif not self._closed.is_set():
            self._worker_outage.record_failure()

    def _disconnect(self) -> None:
        client, self._client, self.thread_count = self._client, None, 0
        if client:
            with suppress(Exception):
                client.close(timeout=_MONITOR_INTERVAL_SECONDS)

    def shutdown(self) -> None:
        """Stop monitoring, and close the connection."""
        self._closed.set()
        self._monitor_thread.join(_MONITOR_INTERVAL_SECONDS)
        self._disconnect()
        self._pool.shutdown()
        self._global_settings.close()
