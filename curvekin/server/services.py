"""The stores, quotas and pools of one web process, and the execution of a session's tasks."""

import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from curvekin.analyses.context import CacheMissError, ExecutionContext
from curvekin.analyses.spec import AnalysisSpec, compute_digest
from curvekin.cohort.limits import reserve_memory
from curvekin.server.cache.sharing import is_public
from curvekin.server.cache.store import NamespacedCache, ResultStore
from curvekin.server.config import ServerConfig
from curvekin.server.jobs.manager import QUEUED_MESSAGE, Job, JobManager, JobOwner
from curvekin.server.jobs.memory_quota import MemoryQuota, MemoryUnavailableError
from curvekin.server.jobs.pools import WorkerPools
from curvekin.server.jobs.priority_gate import PriorityGate
from curvekin.server.jobs.shared_state import JobProgress, SharedJobState
from curvekin.server.logs import log_failure
from curvekin.server.optional_backends import attach_dask_executors, connect_redis
from curvekin.server.secret_files import load_or_create_secret
from curvekin.server.storage.disk_quota import DiskQuota
from curvekin.server.storage.sessions import Session, SessionStore
from curvekin.server.storage.uploads import UploadStore
from curvekin.server.web.security import get_session_token

_POLL_TIMEOUT_SECONDS = 0.7
_RETRY_DELAY_SECONDS = 0.2
# Requests beyond this are told to retry, which leaves request threads for other sessions.
_MAX_REQUESTS_PER_SESSION = 6
_JOB_CHECK_INTERVAL_SECONDS = 0.25
_MEMORY_CHECK_INTERVAL_SECONDS = 1.0
_CLEANUP_INTERVAL_SECONDS = 60


class Services:
    """Owns the state that all sessions share, and the threads that maintain it."""

    def __init__(self, config: ServerConfig) -> None:
        self.config = config
        self.sessions = SessionStore(config)
        self.redis = connect_redis(config.redis, self.secret) if config.redis else None
        disk = DiskQuota(config, self.sessions)
        self.uploads = UploadStore(config, self.sessions, disk)
        self.results = ResultStore(config, self.sessions, disk, self.redis)
        self.memory_quota = MemoryQuota(config)
        self.pools = WorkerPools(config)
        self.jobs = JobManager(config, SharedJobState(self.redis))
        self.priority_gate = PriorityGate()
        self._request_counts: Counter[Session] = Counter()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self.remove_expired_data()
        self._schedule_periodic_task(self.jobs.cancel_stale_jobs, _JOB_CHECK_INTERVAL_SECONDS)
        self._schedule_periodic_task(
            self.memory_quota.enforce_memory_limit, _MEMORY_CHECK_INTERVAL_SECONDS
        )
        self._schedule_periodic_task(
            self.remove_expired_data,
            min(_CLEANUP_INTERVAL_SECONDS, config.idle_timeout_seconds / 2),
        )

    @cached_property
    def secret(self) -> bytes:
        """The installation's key for authentication tokens and Redis encryption."""
        return load_or_create_secret(
            self.config.root / "secret", partial(secrets.token_hex, 32)
        ).encode()

    def get_session(self) -> Session:
        """Return the session of the current request."""
        return self.sessions.get_by_token(get_session_token())

    def run_task[Result](
        self,
        tab_id: str,
        key: str,
        spec: AnalysisSpec,
        task: Callable[[ExecutionContext], Result],
        *,
        allow_inline: bool = True,
        is_private: bool = False,
    ) -> Result | JobProgress:
        """Run `task` as the tab's job, and return its result, or its progress if it is unfinished.

        With `allow_inline`, the task runs in the request thread if every result that it needs is
        cached. Set `is_private` if it depends on user input other than `spec`.
        """
        session = self.get_session()
        with self._track_request(session) as request_count:
            if request_count > _MAX_REQUESTS_PER_SESSION:
                self.priority_gate.release()
                time.sleep(_RETRY_DELAY_SECONDS)
                return JobProgress(QUEUED_MESSAGE)
            owner = self._get_job_owner(tab_id)
            namespaces = self._get_cache_namespaces(session, spec, is_private)
            # The key includes the namespace, so a job from before a deletion cannot answer after
            # it.
            key = compute_digest(f"{key} {namespaces[0].name}".encode())
            if not self.jobs.register_request(owner, key) and allow_inline:
                context = self._build_context(session, namespaces, Job(key))
                with (
                    suppress(CacheMissError, MemoryUnavailableError),
                    self.memory_quota.open_reservation(session),
                ):
                    return task(replace(context, cached_only=True))
            self.priority_gate.release()
            job_task = partial(self._run_job, session, namespaces, task)
            return self.jobs.submit_or_poll(owner, key, job_task, _POLL_TIMEOUT_SECONDS)

    def _run_job[Result](
        self,
        session: Session,
        namespaces: list[Path],
        task: Callable[[ExecutionContext], Result],
        job: Job,
    ) -> Result:
        """Run `task`, and restart it whenever memory is unavailable.

        Its reservation is released while it waits, so two jobs cannot deadlock.
        """
        required_bytes = 0.0
        while True:
            try:
                with self.memory_quota.open_reservation(session, job.reject):
                    reserve_memory(required_bytes)
                    return task(self._build_context(session, namespaces, job))
            except MemoryUnavailableError as error:
                required_bytes = error.required_bytes
            job.report_progress(QUEUED_MESSAGE, 0.0)
            job.stop_event.wait(_RETRY_DELAY_SECONDS)

    def _get_cache_namespaces(
        self, session: Session, spec: AnalysisSpec, is_private: bool
    ) -> list[Path]:
        """Return the cache directories to read. Results are written to the first."""
        self.sessions.touch_session(session)
        if spec.example and not self.sessions.example_cache_directory.exists():
            self.sessions.create_directories()
        if is_public(spec) and not is_private:
            return [self.sessions.example_cache_directory]
        session_directory = self.sessions.ensure_cache_directory(session)
        return (
            [session_directory, self.sessions.example_cache_directory]
            if spec.example
            else [session_directory]
        )

    def _build_context(
        self, session: Session, namespaces: list[Path], job: Job
    ) -> ExecutionContext:
        def report_progress(step: str, fraction: float) -> None:
            if not namespaces[0].exists():  # deleted through another web process
                job.stop_event.set()
            self.priority_gate.yield_to_requests()
            job.report_progress(step, fraction)

        context = ExecutionContext(
            session.open_upload,
            NamespacedCache(self.results, namespaces, self.priority_gate.yield_to_requests),
            *self.pools.create_executors(session, job.stop_event),
            report_progress,
            key_lock=lambda key: self.results.lock_key(
                namespaces[0], key, partial(report_progress, "", 0.0)
            ),
        )
        if dask_client := self.pools.dask_client:
            return attach_dask_executors(context, dask_client, session, job.stop_event)
        return context

    def _get_job_owner(self, tab_id: str) -> JobOwner:
        return JobOwner(
            self.get_session().directory.name, compute_digest(tab_id.encode(errors="replace"))
        )

    @contextmanager
    def _track_request(self, session: Session) -> Iterator[int]:
        with self._lock:
            self._request_counts[session] += 1
        try:
            yield self._request_counts[session]
        finally:
            with self._lock:
                self._request_counts -= Counter([session])

    def cancel_job(self, tab_id: str) -> None:
        """Cancel the job of the current session's tab `tab_id`."""
        self.jobs.cancel_job(self._get_job_owner(tab_id))

    def delete_session(self) -> None:
        """Cancel the current session's jobs, and delete its uploads and results."""
        session = self.get_session()
        self.jobs.cancel_session_jobs(session.directory.name)
        self.sessions.delete_session(session)
        self.results.remove_orphaned_entries()

    def remove_expired_data(self) -> None:
        """Delete the uploads and results of expired sessions."""
        self.sessions.remove_expired_sessions()
        self.results.remove_orphaned_entries()

    def _schedule_periodic_task(self, task: Callable[[], None], interval_seconds: float) -> None:
        def run_periodically() -> None:
            while not self._closed.wait(interval_seconds):
                try:
                    task()
                except Exception as error:
                    log_failure(error)

        threading.Thread(target=run_periodically, daemon=True).start()

    def shutdown(self) -> None:
        """Stop the periodic tasks, jobs and worker pools."""
        self._closed.set()
        self.jobs.shutdown()
        self.pools.shutdown()
