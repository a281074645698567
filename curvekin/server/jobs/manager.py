"""Background jobs: a request submits one, waits briefly for its result, and then polls."""

import contextvars
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from curvekin.cohort.errors import N_
from curvekin.server.config import ServerConfig
from curvekin.server.errors import RequestRejectedError
from curvekin.server.jobs.scheduler import FairSharePool
from curvekin.server.jobs.shared_state import ABANDON_TIMEOUT_SECONDS, JobProgress, SharedJobState

QUEUED_MESSAGE = N_("Waiting for a turn")
# Per session, in addition to its running jobs
_MAX_QUEUED_JOBS = 8
_POLL_INTERVAL_SECONDS = 0.1


class JobOwner(NamedTuple):
    """One browser tab of one session."""

    session_id: str
    tab_id: str


@dataclass(eq=False)
class Job:
    """State of one job. Once `stop_event` is set, its next `report_progress` raises."""

    key: str
    future: Future[Any] = field(default_factory=Future)
    stop_event: threading.Event = field(default_factory=threading.Event)
    progress: JobProgress = field(default_factory=lambda: JobProgress(QUEUED_MESSAGE))
    polled_at: float = field(default_factory=time.monotonic)
    started_at: float | None = None
    rejection: RequestRejectedError | None = None

    def report_progress(self, step: str, fraction: float) -> None:
        """Record progress, or raise `CancelledError` if the job is cancelled."""
        if self.stop_event.is_set():
            raise CancelledError
        self.progress = JobProgress(step, float(fraction))

    def reject(self, error: RequestRejectedError) -> None:
        """Cancel the job, so that its next poll raises `error`."""
        self.rejection = error
        self.cancel()

    def cancel(self) -> None:
        """Dequeue the job, or signal it to stop if it is running."""
        self.stop_event.set()
        self.future.cancel()


class JobManager:
    """Runs at most one job per `JobOwner`. A job with a new key supersedes the previous one."""

    def __init__(self, config: ServerConfig, shared_state: SharedJobState) -> None:
        # Half of the slots are reserved for sessions with no running job.
        spare_slots = config.total_jobs // 2
        self._pool = FairSharePool("job", config.total_jobs - spare_slots, spare_slots, config.jobs)
        self._config, self._shared_state = config, shared_state
        self._jobs: dict[JobOwner, Job] = {}
        self._lock = threading.Lock()

    def register_request(self, owner: JobOwner, key: str) -> bool:
        """Cancel the owner's jobs with other keys, and return whether any process has this one."""
        self._shared_state.set_requested_key(str(owner), key)
        self._cancel_matching(lambda job_owner, job: job_owner == owner and job.key != key)
        return (
            owner in self._jobs
            or self._shared_state.get_remote_progress(str(owner), key) is not None
        )

    def submit_or_poll[Result](
        self, owner: JobOwner, key: str, task: Callable[[Job], Result], timeout: float
    ) -> Result | JobProgress:
        """Submit `task` if it is new. Return its result, or its progress after `timeout` s."""
        deadline = time.monotonic() + timeout
        self.register_request(owner, key)
        while owner not in self._jobs and (
            progress := self._shared_state.get_remote_progress(str(owner), key)
        ):
            if time.monotonic() >= deadline:
                return progress
            time.sleep(_POLL_INTERVAL_SECONDS)
        job = self._get_or_submit_job(owner, key, task)
        wait([job.future], max(deadline - time.monotonic(), 0))
        if not (job.future.done() or job.rejection):
            return job.progress
        self._cancel_matching(lambda _owner, other: other is job)
        if job.rejection:
            raise job.rejection
        try:
            result: Result = job.future.result()
        except CancelledError:
            return JobProgress()  # a client that still needs the result polls again
        return result

    def _get_or_submit_job(self, owner: JobOwner, key: str, task: Callable[[Job], object]) -> Job:
        with self._lock:
            if (job := self._jobs.pop(owner, None)) and job.key != key:
                job.cancel()
            if job is None or job.key != key:
                job_count = sum(other.session_id == owner.session_id for other in self._jobs)
                if job_count >= self._config.jobs + _MAX_QUEUED_JOBS:
                    template = N_("Too many of your tabs are at work. Close some, and try again.")
                    raise RequestRejectedError(template)
                job = Job(key)
                run = partial(contextvars.copy_context().run, self._run_job, owner, job, task)
                job.future = self._pool.submit(owner.session_id, run)
            job.polled_at, self._jobs[owner] = time.monotonic(), job
        return job

    def _run_job[Result](self, owner: JobOwner, job: Job, task: Callable[[Job], Result]) -> Result:
        job.started_at = time.monotonic()
        try:
            job.report_progress("", 0.0)
            self._shared_state.publish_progress(str(owner), job.key, job.progress)
            return task(job)
        finally:
            self._shared_state.publish_progress(str(owner), job.key, None)

    def cancel_stale_jobs(self) -> None:
        """Cancel superseded, abandoned and timed-out jobs, and publish the others' heartbeats."""
        with self._lock:
            jobs = list(self._jobs.items())
        for owner, job in jobs:
            requested_key, now = self._shared_state.get_requested_key(str(owner)), time.monotonic()
            is_abandoned = requested_key is None and now - job.polled_at > ABANDON_TIMEOUT_SECONDS
            if is_abandoned or requested_key not in (None, job.key):
                self._cancel_matching(lambda _owner, other, job=job: other is job)  # type: ignore[misc]
            elif job.future.done():
                self._shared_state.publish_progress(str(owner), job.key, None)
            elif job.started_at and now - job.started_at > 60 * self._config.job_minutes:
                template = N_(
                    "This server stops work that takes over {minutes:g} min. Use fewer data or "
                    "lighter settings, or run Curvekin on your own computer."
                )
                job.reject(RequestRejectedError(template, {"minutes": self._config.job_minutes}))
            else:
                self._shared_state.publish_progress(str(owner), job.key, job.progress)

    def cancel_job(self, owner: JobOwner) -> None:
        """Cancel the owner's job, in whichever web process runs it."""
        self.register_request(owner, "")

    def cancel_session_jobs(self, session_id: str) -> None:
        """Cancel the session's jobs in this process."""
        self._cancel_matching(lambda owner, _job: owner.session_id == session_id)

    def shutdown(self) -> None:
        """Cancel all jobs, and stop the pool."""
        self._cancel_matching(lambda _owner, _job: True)
        self._pool.shutdown()

    def _cancel_matching(self, predicate: Callable[[JobOwner, Job], bool]) -> None:
        with self._lock:
            for owner in [owner for owner, job in self._jobs.items() if predicate(owner, job)]:
                self._jobs.pop(owner).cancel()
