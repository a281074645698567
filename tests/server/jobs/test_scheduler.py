"""Fair-share scheduling, and the priority of requests over jobs."""

import threading
from concurrent.futures import CancelledError
from functools import partial

import pytest

from curvekin.server.jobs import priority_gate
from curvekin.server.jobs.scheduler import FairSharePool, JobExecutor
from tests.support.server_helpers import TIMEOUT_SECONDS


@pytest.fixture
def gate():
    yield (event := threading.Event())
    event.set()


def test_owners_are_scheduled_round_robin_regardless_of_queue_length(gate):
    pool, order = FairSharePool("test", 1, 0), []
    pool.submit("first", gate.wait)
    futures = [pool.submit(owner, partial(order.append, owner)) for owner in "aaaabbc"]
    gate.set()
    for future in futures:
        future.result(TIMEOUT_SECONDS)
    assert "".join(order) == "abcabaa"


def test_an_idle_owner_uses_a_spare_slot(gate):
    pool = FairSharePool("test", 2, 1)
    heavy = [pool.submit("heavy", gate.wait) for _ in range(5)]
    assert [pool.submit("light", lambda: 7).result(TIMEOUT_SECONDS) for _ in range(3)] == [7] * 3
    assert [future.running() for future in heavy] == [True, True, False, False, False]


def test_per_owner_and_total_limits_are_enforced(gate):
    pool = FairSharePool("test", 3, 1, max_per_owner=2)
    futures = [pool.submit(owner, gate.wait) for owner in "aaabbcd"]
    running = "".join(
        owner for owner, future in zip("aaabbcd", futures, strict=True) if future.running()
    )
    assert running == "aabc"
    gate.set()
    assert all(future.result(TIMEOUT_SECONDS) for future in futures)


def test_a_stopped_executor_starts_no_task_and_a_failure_frees_its_slot(gate):
    pool, stop_event, calls = FairSharePool("test", 1, 0), threading.Event(), []
    failing = pool.submit("other", lambda: gate.wait() / 0)
    waiting = JobExecutor(pool, "stopped", stop_event).submit(calls.append, 1)
    stop_event.set()
    gate.set()
    assert isinstance(failing.exception(TIMEOUT_SECONDS), ZeroDivisionError)
    assert isinstance(waiting.exception(TIMEOUT_SECONDS), CancelledError)
    assert calls == []


def test_a_job_pauses_for_a_request_until_release_or_timeout(monkeypatch):
    priority, pool = priority_gate.PriorityGate(), FairSharePool("test", 1, 0)
    with priority.acquire():
        pool.submit("job", priority.yield_to_requests).result(TIMEOUT_SECONDS)
        monkeypatch.setattr(priority_gate, "_MAX_PAUSE_SECONDS", 2 * TIMEOUT_SECONDS)
        priority.yield_to_requests()  # the holder does not pause
        paused = FairSharePool("test", 1, 0).submit("job", priority.yield_to_requests)
        with pytest.raises(TimeoutError):
            paused.result(0.1)
    paused.result(TIMEOUT_SECONDS)
