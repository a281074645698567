"""The thread, process and Dask pools that run the tasks of all jobs."""

import threading
from collections.abc import Hashable
from functools import partial
from typing import Any

from curvekin.algorithms.parallel import get_cpu_count
from curvekin.server.config import ServerConfig
from curvekin.server.jobs.memory_quota import run_with_memory_limit
from curvekin.server.jobs.process_pool import WorkerProcessPool
from curvekin.server.jobs.scheduler import FairSharePool, JobExecutor, Task
from curvekin.server.optional_backends import connect_dask

_MAX_BUSY_PROCESSES = 4
_SPARE_PROCESSES = 2


class WorkerPools:
    """Owns the pools, each behind a fair-share scheduler."""

    def __init__(self, config: ServerConfig) -> None:
        process_count = min(get_cpu_count(), _MAX_BUSY_PROCESSES)
        spare_count = _SPARE_PROCESSES if config.is_shared else 0
        self.dask_client = connect_dask(config.dask) if config.dask else None
        self.processes = WorkerProcessPool(process_count + spare_count)
        self._thread_scheduler = FairSharePool("kernel", get_cpu_count(), config.total_jobs)
        self._process_scheduler = FairSharePool("worker", process_count, spare_count)
        self._memory_limit_mb = config.session_memory_mb

    def create_executors(
        self, owner: Hashable, stop_event: threading.Event
    ) -> tuple[JobExecutor, JobExecutor]:
        """Return the `thread_executor` and `process_executor` of one job's `ExecutionContext`."""
        return (
            JobExecutor(self._thread_scheduler, owner, stop_event),
            JobExecutor(self._process_scheduler, owner, stop_event, self._run_in_subprocess),
        )

    def _run_in_subprocess(self, task: Task, stop_event: threading.Event) -> Any:
        return self.processes.run_task(
            partial(run_with_memory_limit, self._memory_limit_mb, task), stop_event
        )

    def shutdown(self) -> None:
        """Stop all pools."""
        for pool in (
            self.dask_client,
            self._thread_scheduler,
            self._process_scheduler,
            self.processes,
        ):
            if pool:
                pool.shutdown()
