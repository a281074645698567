"""Execution context of an analysis: upload loader, cache, executors and progress callback."""

import hashlib
import json
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from curvekin import algorithms, analyses, cohort


class Cache(Protocol):
    """Key-value store whose `get` returns None on a miss."""

    def get(self, key: str) -> Any: ...

    def set(self, key: str, value: Any) -> object: ...


class CacheMissError(Exception):
    """Raised on a cache miss when `ExecutionContext.cached_only` is true."""


def ignore_progress(_step: str, _fraction: float) -> None:
    """Discard a progress report."""


@dataclass(frozen=True)
class ExecutionContext:
    """Resources that an interface provides to an analysis.

    `thread_executor` runs compiled code that releases the GIL, and `process_executor` CPU-bound
    Python. If they are remote, `local_executors` holds this machine's pair. `progress` receives a
    step's untranslated name and the completed fraction, and may raise to cancel. `key_lock(key)` is
    held while a result is computed, to prevent duplicate computation.
    """

    open_upload: Callable[[str], bytes]
    cache: Cache
    thread_executor: Executor
    process_executor: Executor
    progress: Callable[[str, float], None] = ignore_progress
    cached_only: bool = False
    local_executors: tuple[Executor, Executor] | None = None
    key_lock: Callable[[str], AbstractContextManager[object]] = nullcontext

    def use_local_executors(self) -> ExecutionContext:
        """Return a context for tasks that are cheaper to run than to send, or read raw files."""
        threads, processes = self.local_executors or (self.thread_executor, self.process_executor)
        return replace(self, thread_executor=threads, process_executor=processes)

    def get_or_compute[Result](self, key: str, compute: Callable[[], Result]) -> Result:
        """Return the value cached under `key`, computing and caching it on a miss."""
        cached: Result | None = self.cache.get(key)
        if cached is not None:
            return cached
        if self.cached_only:
            raise CacheMissError
        with self.key_lock(key):
            # the last lock holder may have cached it
            result: Result | None = self.cache.get(key)
            if result is None:
                self.cache.set(key, result := compute())
        return result


def make_cache_key(*parts: object) -> str:
    """Hash the code version and `parts`, which must be JSON: `repr` would truncate arrays."""
    return hashlib.sha256(json.dumps([compute_code_version(), *parts]).encode()).hexdigest()


@cache
def compute_code_version() -> str:
    """Hash the analysis source code, so that any code change invalidates cached results."""
    directories = (Path(package.__path__[0]) for package in (algorithms, analyses, cohort))
    # Read as text, so that line endings do not affect the hash.
    sources = sorted(
        path.read_text("utf-8") for directory in directories for path in directory.rglob("*.py")
    )
    return hashlib.sha256("".join(sources).encode()).hexdigest()
