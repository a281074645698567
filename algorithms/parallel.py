"""Ordered, bounded and cancellable execution of independent tasks on an `Executor`."""

import os
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any

TaskArguments = tuple[Any, ...]

# Long enough to amortize a network round trip of about 10 ms
_TARGET_BATCH_SECONDS = 0.25
_MAX_BATCH_SIZE = 64


class SizedExecutor(Executor):
    """An executor that runs `worker_count` tasks at once. `is_remote` enables batching."""

    worker_count: int
    is_remote = False


def get_cpu_count() -> int:
    """Return the number of CPUs that this process may use."""
    return os.process_cpu_count() or 1


def run_tasks[Result](
    executor: Executor, function: Callable[..., Result], tasks: Iterable[TaskArguments]
) -> Generator[Result]:
    """Yield `function(*arguments)` for each item of `tasks`, in order.

    Only two tasks per worker are queued ahead, which bounds memory and shares the executor fairly.
    Closing the generator cancels them. The executor may be remote, so `function` must return its
    result and must not mutate its arguments.
    """
    if isinstance(executor, SizedExecutor) and executor.is_remote:
        return _run_batched(executor, function, iter(tasks))
    return _run_buffered(executor, function, tasks)


def _run_buffered[Result](
    executor: Executor, function: Callable[..., Result], tasks: Iterable[TaskArguments]
) -> Generator[Result]:
    worker_count = executor.worker_count if isinstance(executor, SizedExecutor) else get_cpu_count()
    yield from executor.map(partial(_run_task, function), tasks, buffersize=2 * worker_count)


def _run_task[Result](function: Callable[..., Result], arguments: TaskArguments) -> Result:
    return function(*arguments)


def _run_batched[Result](
    executor: Executor, function: Callable[..., Result], tasks: Iterator[TaskArguments]
) -> Generator[Result]:
    """Run tasks in batches, each sized from the duration of the last completed batch."""
    size = 1
    batches = ((function, batch) for batch in iter(lambda: list(islice(tasks, size)), []))
    with closing(_run_buffered(executor, _run_timed_batch, batches)) as finished:
        for results, seconds in finished:
            target_size = _TARGET_BATCH_SECONDS * len(results) / max(seconds, 1e-6)
            size = max(1, min(int(target_size), _MAX_BATCH_SIZE))
            yield from results


def _run_timed_batch[Result](
    function: Callable[..., Result], batch: list[TaskArguments]
) -> tuple[list[Result], float]:
    start = time.perf_counter()
    return [function(*arguments) for arguments in batch], time.perf_counter() - start
