"""Executors and callbacks of API calls: a thread pool, optionally Dask, and progress reporting."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

import numpy as np

from curvekin.algorithms.parallel import get_cpu_count
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.in_memory import MemoryCache, MemoryUploadStore
from curvekin.api.errors import localize_messages
from curvekin.cohort.errors import Diagnostic
from curvekin.reporting.i18n.translation import _
from curvekin.server.optional_backends import attach_dask_executors, connect_dask


class ResultCache(MemoryCache):
    """An in-memory cache that skips bare arrays: a distance matrix is large, and is used once."""

    def set(self, key: str, value: object) -> None:
        if not isinstance(value, np.ndarray):
            self[key] = value


@dataclass(frozen=True)
class _Runtime:
    context: ExecutionContext
    on_diagnostic: Callable[[Diagnostic], object] | None


_current_runtime: ContextVar[_Runtime] = ContextVar("runtime")


@contextmanager
def open_runtime(
    *,
    on_progress: Callable[[str, float], object] | None = None,
    on_diagnostic: Callable[[Diagnostic], object] | None = None,
    use_dask: bool = True,
) -> Iterator[None]:
    """Share one thread pool, one Dask connection and two callbacks among the calls in a block.

    Outside such a block, each call opens and closes its own runtime.

    Args:
        on_progress: Receives a step's name and its completed fraction. Raising cancels the call.
        on_diagnostic: Receives each diagnostic about the input, such as a rejected file.
        use_dask: Whether to use the scheduler that `CURVEKIN_DASK` names, if it is set.
    """

    def report_progress(step: str, fraction: float) -> None:
        if on_progress:
            on_progress(_(step), fraction)

    with ThreadPoolExecutor(get_cpu_count()) as pool, ExitStack() as cleanup:
        context = ExecutionContext(
            MemoryUploadStore().__getitem__, ResultCache(), pool, pool, report_progress
        )
        if use_dask and (address := os.environ.get("CURVEKIN_DASK", "").strip()):
            with localize_messages():
                dask_client, stop_event = connect_dask(address), threading.Event()
            cleanup.callback(dask_client.shutdown)
            cleanup.callback(stop_event.set)
            context = attach_dask_executors(context, dask_client, "command", stop_event)
        cleanup.enter_context(_current_runtime.set(_Runtime(context, on_diagnostic)))
        yield


@contextmanager
def open_context(
    contents: MemoryUploadStore, cache: MemoryCache, *, use_dask: bool = True
) -> Iterator[ExecutionContext]:
    """Yield an execution context on the current runtime, or on a temporary one."""
    with ExitStack() as cleanup:
        if not _current_runtime.get(None):
            cleanup.enter_context(open_runtime(use_dask=use_dask))
        yield replace(_current_runtime.get().context, open_upload=contents.__getitem__, cache=cache)


def report_diagnostics(diagnostics: Iterable[Diagnostic]) -> None:
    """Pass `diagnostics` to the current runtime's `on_diagnostic` callback."""
    if on_diagnostic := _current_runtime.get().on_diagnostic:
        for diagnostic in diagnostics:
            on_diagnostic(diagnostic)
