"""Submission, polling, cancellation and limits of background jobs."""

import threading
from contextvars import ContextVar

import pytest

from curvekin.server.config import ServerConfig
from curvekin.server.errors import RequestRejectedError
from curvekin.server.jobs import manager
from curvekin.server.jobs.manager import QUEUED_MESSAGE, JobManager, JobOwner
from curvekin.server.jobs.shared_state import JobProgress, SharedJobState
from tests.support.server_helpers import TIMEOUT_SECONDS, wait_until

OWNER, OTHER_OWNER = JobOwner("first", "a"), JobOwner("second", "a")


class BlockingTask:
    """A task that reports progress until it is released or cancelled."""

    def __init__(self):
        self.run_count = 0
        self.reported, self.release_event, self.ended = (threading.Event() for _ in range(3))

    def __call__(self, job):
        self.run_count += 1
        try:
            while not self.release_event.wait(0.01):
                job.report_progress("step", 0.5)
                self.reported.set()
        finally:
            self.ended.set()
        return "result"


@pytest.fixture
def jobs():
    job_manager = JobManager(ServerConfig(jobs=1, job_minutes=10), SharedJobState())
    yield job_manager
    job_manager.shutdown()


def start_blocking_task(jobs, owner):
    task = BlockingTask()
    assert isinstance(jobs.submit_or_poll(owner, "key", task, 0), JobProgress)
    assert task.reported.wait(TIMEOUT_SECONDS)
    return task


def test_a_fast_task_returns_its_result_or_error_without_polling(jobs):
    assert jobs.submit_or_poll(OWNER, "one", lambda _job: 7, TIMEOUT_SECONDS) == 7
    with pytest.raises(ZeroDivisionError):
        jobs.submit_or_poll(OWNER, "two", lambda _job: 1 / 0, TIMEOUT_SECONDS)
    assert not jobs.register_request(OWNER, "two")


def test_a_task_inherits_the_context_variables_of_its_request(jobs):
    language = ContextVar("language")
    language.set("zh")
    assert jobs.submit_or_poll(OWNER, "key", lambda _job: language.get(), TIMEOUT_SECONDS) == "zh"


def test_a_slow_task_runs_once_and_is_polled_for_progress(jobs):
    task = start_blocking_task(jobs, OWNER)
    jobs.cancel_stale_jobs()
    assert jobs.submit_or_poll(OWNER, "key", task, 0) == JobProgress("step", 0.5)
    task.release_event.set()
    assert jobs.submit_or_poll(OWNER, "key", task, TIMEOUT_SECONDS) == "result"
    assert task.run_count == 1


@pytest.mark.parametrize(
    "cancel",
    [
        lambda jobs: jobs.cancel_job(OWNER),
        lambda jobs: jobs.cancel_session_jobs(OWNER.session_id),
        lambda jobs: jobs.submit_or_poll(OWNER, "newer", lambda _job: 0, TIMEOUT_SECONDS),
    ],
    ids=["cancelled", "deleted", "superseded"],
)
def test_cancelling_a_job_does_not_affect_another_owner(jobs, cancel):
    task, other_task = start_blocking_task(jobs, OWNER), start_blocking_task(jobs, OTHER_OWNER)
    cancel(jobs)
    assert task.ended.wait(TIMEOUT_SECONDS)
    other_task.release_event.set()
    assert jobs.submit_or_poll(OTHER_OWNER, "key", other_task, TIMEOUT_SECONDS) == "result"
    assert other_task.run_count == 1


def test_an_abandoned_job_is_cancelled_and_restarts_on_request(jobs, monkeypatch):
    task = start_blocking_task(jobs, OWNER)
    monkeypatch.setattr(manager, "ABANDON_TIMEOUT_SECONDS", -1)
    jobs.cancel_stale_jobs()
    assert task.ended.wait(TIMEOUT_SECONDS)
    task.release_event.set()
    assert (jobs.submit_or_poll(OWNER, "key", task, TIMEOUT_SECONDS), task.run_count) == (
        "result",
        2,
    )


def test_excess_jobs_are_queued_then_rejected_without_blocking_other_sessions(jobs):
    first, queued_task = start_blocking_task(jobs, OWNER), BlockingTask()
    tabs = [JobOwner(OWNER.session_id, str(number)) for number in range(manager._MAX_QUEUED_JOBS)]
    assert {jobs.submit_or_poll(tab, "key", queued_task, 0) for tab in tabs} == {
        JobProgress(QUEUED_MESSAGE)
    }
    with pytest.raises(RequestRejectedError, match="tabs"):
        jobs.submit_or_poll(JobOwner(OWNER.session_id, "one more"), "key", queued_task, 0)
    assert jobs.submit_or_poll(OTHER_OWNER, "key", lambda _job: 7, TIMEOUT_SECONDS) == 7
    for tab in tabs:
        jobs.cancel_job(tab)
    first.release_event.set()
    assert jobs.submit_or_poll(tabs[0], "later", lambda _job: 8, TIMEOUT_SECONDS) == 8
    assert queued_task.run_count == 0


def test_a_timed_out_job_is_rejected_with_the_limit_in_its_message():
    jobs = JobManager(ServerConfig(job_minutes=0.001), SharedJobState())
    task = start_blocking_task(jobs, OWNER)
    wait_until(lambda: jobs.cancel_stale_jobs() or task.ended.is_set())
    with pytest.raises(RequestRejectedError) as error_info:
        jobs.submit_or_poll(OWNER, "key", task, 0)
    assert "0.001 min" in error_info.value.message
