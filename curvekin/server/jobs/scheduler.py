"""Fair-share thread scheduling, so that one session's long queue does not delay the others."""

import math
import threading
from collections import Counter, deque
from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from curvekin.algorithms.parallel import SizedExecutor

type Task = Callable[[], Any]
# Runs a task locally or remotely, and blocks until it returns or the stop event is set.
type TaskRunner = Callable[[Task, threading.Event], Any]

_MAX_THREADS = 512


class FairSharePool:
    """Gives each free slot to the owner with the fewest running tasks, round-robin among ties.

    `worker_count` tasks run at once. An owner with no running task may also use one of the
    `spare_slots`, and so need not wait for another owner's long task.
    """

    def __init__(
        self, name: str, worker_count: int, spare_slots: int, max_per_owner: float = math.inf
    ) -> None:
        self.worker_count, self._spare_slots = worker_count, spare_slots
        self._max_per_owner = max_per_owner
        self._executor = ThreadPoolExecutor(_MAX_THREADS, thread_name_prefix=name)
        self._queues: dict[Hashable, deque[tuple[Future[Any], Task]]] = {}
        self._running_counts: Counter[Hashable] = Counter()
        self._lock = threading.Lock()

    def submit[Result](self, owner: Hashable, call: Callable[[], Result]) -> Future[Result]:
        """Queue `call` for `owner`, and return its future."""
        future: Future[Result] = Future()
        with self._lock:
            self._queues.setdefault(owner, deque()).append((future, call))
            if task := self._pop_next_task():
                self._executor.submit(self._run_tasks, task)
        return future

    def _pop_next_task(self) -> tuple[Hashable, Future[Any], Task] | None:
        while self._queues:
            owner = min(self._queues, key=self._running_counts.__getitem__)
            running_count = self._running_counts[owner]
            slot_count = (
                self.worker_count if running_count else self.worker_count + self._spare_slots
            )
            if self._running_counts.total() >= slot_count or running_count >= self._max_per_owner:
                break
            queue = self._queues.pop(owner)
            future, call = queue.popleft()
            if queue:
                self._queues[owner] = queue  # moves the owner to the end
            if future.set_running_or_notify_cancel():
                self._running_counts[owner] += 1
                return owner, future, call
        return None

    def _run_tasks(self, task: tuple[Hashable, Future[Any], Task] | None) -> None:
        while task:
            owner, future, call = task
            try:
                future.set_result(call())
            except BaseException as error:
                future.set_exception(error)
            with self._lock:
                self._running_counts -= Counter([owner])
                task = self._pop_next_task()

    def shutdown(self) -> None:
        """Release the threads, without waiting for running tasks."""
        self._executor.shutdown(wait=False)


def run_in_thread(task: Task, _stop_event: threading.Event) -> Any:
    """Run `task` in the calling thread. This is the default `TaskRunner`."""
    return task()


class JobExecutor(SizedExecutor):
    """Submits one job's tasks to a pool. No task starts once `stop_event` is set."""

    def __init__(
        self,
        pool: FairSharePool,
        owner: Hashable,
        stop_event: threading.Event,
        runner: TaskRunner = run_in_thread,
    ) -> None:
        self.worker_count = pool.worker_count
        self._pool, self._owner, self._stop_event, self._runner = pool, owner, stop_event, runner

    def submit[**Arguments, Result](
        self, fn: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Future[Result]:
        """Queue the call under this job's owner."""
        return self._pool.submit(self._owner, partial(self._run_task, partial(fn, *args, **kwargs)))

    def _run_task(self, task: Task) -> Any:
        if self._stop_event.is_set():
            raise CancelledError
        return self._runner(task, self._stop_event)
