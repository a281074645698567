"""Memory quotas: tasks reserve an estimate before they allocate, and resident size is monitored."""

import math
import os
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

import psutil

from curvekin.cohort.errors import N_
from curvekin.cohort.limits import QuotaError, use_memory_guard
from curvekin.server.config import MEGABYTE, ServerConfig
from curvekin.server.errors import RequestRejectedError

# Reservations below this fraction of the session quota never wait, so that sliders stay responsive
# while large jobs fill the quota.
_SMALL_RESERVATION_FRACTION = 0.01
# A newly started worker uses up to this much, which is not charged to any job.
_WORKER_BASELINE_BYTES = 300 * MEGABYTE


class MemoryUnavailableError(QuotaError):
    """`required_bytes` is within the quotas, but other tasks currently hold the memory."""

    def __init__(self, required_bytes: float) -> None:
        super().__init__(required_bytes)
        self.required_bytes = required_bytes


class MemoryQuotaExceededError(RequestRejectedError, QuotaError):
    """The required memory exceeds the per-session quota."""


def _check_limit(limit_mb: float, required_bytes: float) -> None:
    if required_bytes > limit_mb * MEGABYTE:
        template = N_(
            "This needs about {needed:,} MB of memory, and this server allows each visitor "
            "{limit:,.0f} MB. Use fewer data, or run Curvekin on your own computer."
        )
        raise MemoryQuotaExceededError(
            template, {"needed": math.ceil(required_bytes / MEGABYTE), "limit": limit_mb}
        )


def run_with_memory_limit[Result](limit_mb: float, task: Callable[[], Result]) -> Result:
    """Run `task` under a fixed limit, in a worker process that cannot access the reservations."""
    with use_memory_guard(partial(_check_limit, limit_mb)):
        return task()


@dataclass(eq=False)
class _Reservation:
    session: Hashable
    reject: Callable[[RequestRejectedError], None] | None
    size: float = 0


class MemoryQuota:
    """Tracks reservations. Each holds the largest size that its task requested, until it ends."""

    def __init__(self, config: ServerConfig) -> None:
        self._max_total_bytes = config.total_memory_mb * MEGABYTE
        self._max_session_mb = config.session_memory_mb
        self._reservations: set[_Reservation] = set()
        self._lock = threading.Lock()
        self._baseline_bytes = math.inf

    @contextmanager
    def open_reservation(
        self, session: Hashable, reject: Callable[[RequestRejectedError], None] | None = None
    ) -> Iterator[None]:
        """Charge the block's `reserve_memory` calls to `session`.

        `reject` is called to stop the task if the measured memory exceeds the total quota.
        """
        reservation = _Reservation(session, reject)
        with self._lock:
            self._reservations.add(reservation)
        try:
            with use_memory_guard(partial(self._extend_reservation, reservation)):
                yield
        finally:
            with self._lock:
                self._reservations.remove(reservation)

    def _extend_reservation(self, reservation: _Reservation, required_bytes: float) -> None:
        if required_bytes <= reservation.size:
            return
        _check_limit(self._max_session_mb, required_bytes)
        max_session_bytes = self._max_session_mb * MEGABYTE
        with self._lock:
            others = self._reservations - {reservation}
            session_bytes = sum(
                other.size for other in others if other.session == reservation.session
            )
            available_bytes = min(
                max_session_bytes - session_bytes,
                self._max_total_bytes - sum(other.size for other in others),
            )
            if required_bytes > max(
                available_bytes, _SMALL_RESERVATION_FRACTION * max_session_bytes
            ):
                raise MemoryUnavailableError(required_bytes)
            reservation.size = required_bytes

    def enforce_memory_limit(self) -> None:
        """Reject the job with the largest reservation if measured memory exceeds the total."""
        if self._max_total_bytes == math.inf:
            return
        with self._lock:
            job_reservations = [
                reservation for reservation in self._reservations if reservation.reject
            ]
        resident_bytes = measure_resident_bytes(os.getpid(), _WORKER_BASELINE_BYTES)
        self._baseline_bytes = (
            min(self._baseline_bytes, resident_bytes) if job_reservations else resident_bytes
        )
        if resident_bytes - self._baseline_bytes > self._max_total_bytes:
            largest = max(job_reservations, key=lambda reservation: reservation.size)
            template = N_("The server ran short of memory and stopped this work. Try fewer data.")
            if largest.reject:
                largest.reject(RequestRejectedError(template))


def measure_resident_bytes(process_id: int, worker_baseline_bytes: int = 0) -> int:
    """Return the RSS of a process, plus that of each child beyond `worker_baseline_bytes`."""
    server = psutil.Process(process_id)
    total = server.memory_info().rss
    for worker in server.children():
        with suppress(psutil.Error):
            total += max(worker.memory_info().rss - worker_baseline_bytes, 0)
    return total
