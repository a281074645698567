"""Gives interactive requests priority over jobs, whose threads share the GIL and the cores."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# Under continuous requests, a job still runs about a tenth of the time.
_MIN_RUN_SECONDS, _MAX_PAUSE_SECONDS = 0.02, 0.2


class PriorityGate:
    """Pauses job threads at their checkpoints while any request thread holds the gate."""

    def __init__(self) -> None:
        self._holders: set[int] = set()
        self._condition = threading.Condition()
        self._thread_state = threading.local()

    @contextmanager
    def acquire(self) -> Iterator[None]:
        """Hold the gate for this thread, until the block ends or the thread calls `release`."""
        with self._condition:
            self._holders.add(threading.get_ident())
        try:
            yield
        finally:
            self.release()

    def release(self) -> None:
        """Release this thread's hold, if it has one."""
        with self._condition:
            self._holders.discard(threading.get_ident())
            if not self._holders:
                self._condition.notify_all()

    def yield_to_requests(self) -> None:
        """Pause for up to `_MAX_PAUSE_SECONDS` while only other threads hold the gate."""
        if time.monotonic() < getattr(self._thread_state, "next_pause_at", 0):
            return
        with self._condition:
            if self._holders and threading.get_ident() not in self._holders:
                self._condition.wait(_MAX_PAUSE_SECONDS)
                self._thread_state.next_pause_at = time.monotonic() + _MIN_RUN_SECONDS
