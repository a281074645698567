"""Runs a Dask scheduler or workers, with the dashboard and spilling to disk disabled."""

import asyncio
import importlib
import logging
import multiprocessing
import os
import signal
import time
from collections.abc import Coroutine
from typing import Any

import dask.config
from distributed import Scheduler, Worker
from distributed.comm.addressing import get_address_host
from distributed.utils import get_ip

from curvekin.algorithms.parallel import get_cpu_count
from curvekin.reporting.i18n.translation import _
from curvekin.server.config import format_url_host
from curvekin.server.dask_backend.tls import (
    DEFAULT_SCHEDULER_PORT,
    ensure_key,
    get_key_path,
    load_security,
    to_tls_address,
)
from curvekin.server.jobs.process_pool import configure_worker_process

_DASK_CONFIG = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    # The scheduler's task log would retain the tasks' data.
    "distributed.admin.low-level-log-length": 0,
    "distributed.scheduler.worker-ttl": "60s",
}
# Dask always opens an HTTP port. This one is on loopback, and has no routes.
_NO_DASHBOARD_OPTIONS: dict[str, Any] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
_RESTART_INTERVAL_SECONDS = 1.0


def run_scheduler(host: str, port: int | None) -> None:
    """Run a scheduler until interrupted. Create the TLS key if it is absent."""

    async def serve() -> None:
        scheduler = await Scheduler(
            host=format_url_host(host),
            port=DEFAULT_SCHEDULER_PORT if port is None else port,
            protocol="tls",
            security=load_security(),
            **_NO_DASHBOARD_OPTIONS,
        )
        message_template = _("The scheduler is at {address} and its key is in {path}")
        print(message_template.format(address=scheduler.address, path=get_key_path()), flush=True)
        await scheduler.finished()

    _install_exit_handlers()
    ensure_key()
    try:
        _run_event_loop(serve())
    except RuntimeError as error:  # Dask's wrapping of a taken port
        raise error.__cause__ or error from None


def run_workers(address: str, count: int | None) -> None:
    """Run `count` worker processes (default: one per core), and restart any that exits.

    A worker exits when it loses its scheduler, and its replacement waits for one. Dask's nannies
    are not used, because they cannot be stopped during that wait.
    """

    def start_process() -> multiprocessing.process.BaseProcess:
        process = context.Process(
            target=_run_worker, args=(to_tls_address(address), message_template)
        )
        process.start()
        return process

    _install_exit_handlers()
    load_security()  # reports a missing key once, not per worker
    os.environ["OMP_NUM_THREADS"] = "1"
    context, message_template = (
        multiprocessing.get_context("spawn"),
        _("A worker has joined {address}"),
    )
    processes = [start_process() for _index in range(count or get_cpu_count())]
    while True:
        time.sleep(_RESTART_INTERVAL_SECONDS)
        processes = [process if process.is_alive() else start_process() for process in processes]


def _run_worker(address: str, message_template: str) -> None:
    async def serve() -> None:
        worker = await Worker(
            address,
            # Bind the interface that routes to the scheduler; the default is all interfaces.
            host=format_url_host(get_ip(get_address_host(address))),
            protocol="tls",
            security=load_security(),
            nthreads=1,
            memory_limit=0,  # disables spilling to disk
            **_NO_DASHBOARD_OPTIONS,
        )
        print(message_template.format(address=address) + "\n", end="", flush=True)
        await worker.finished()
        os._exit(0)  # does not wait for an abandoned task

    configure_worker_process()
    importlib.import_module("curvekin.analyses.clustering.pipeline")
    _run_event_loop(serve())


def _install_exit_handlers() -> None:
    """Exit immediately on a signal: there is no state to save, and clients rerun lost tasks."""
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda *_args: os._exit(0))


def _run_event_loop(coroutine: Coroutine[Any, Any, None]) -> None:
    logging.getLogger("distributed").setLevel(logging.ERROR)
    with dask.config.set(_DASK_CONFIG):
        asyncio.run(coroutine)
