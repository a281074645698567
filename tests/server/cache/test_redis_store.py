"""Two web processes that share a data directory and a real Redis server."""

import os
import shutil
import socket
import subprocess
from contextlib import suppress

import pytest
import redis

from curvekin.analyses.diagnostics import MissingUpload
from curvekin.reporting.i18n.formatting import format_message
from curvekin.server.cache import redis_store
from curvekin.server.jobs import shared_state
from tests.support.server_helpers import (
    BLOCKING_SETTINGS,
    CSV_CONTENT,
    OTHER_CSV_CONTENT,
    SUBJECT_NAME,
    has_clustering_result,
    start_blocking_job,
    wait_until,
)


class RedisServer:
    def __init__(self, directory):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.directory, self.port = directory, listener.getsockname()[1]
        self.address = f"redis://127.0.0.1:{self.port}"
        self.client = redis.from_url(self.address)

    def start(self):
        command = "redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""
        self.process = subprocess.Popen(command, cwd=self.directory, stdout=subprocess.DEVNULL)
        wait_until(self.ping)

    def ping(self):
        with suppress(redis.RedisError):
            return self.client.ping()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def list_result_keys(self):
        """Return the keys of results, which unlike job state have a long TTL."""
        return {name for name in self.client.scan_iter() if self.client.ttl(name) > 60}


@pytest.fixture
def redis_server(tmp_path, monkeypatch):
    if shutil.which("redis-server") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("redis-server was not found")
    (server := RedisServer(tmp_path)).start()
    monkeypatch.setenv("CURVEKIN_REDIS", server.address)
    monkeypatch.setattr(redis_store, "_RETRY_DELAY_SECONDS", 0.05)
    yield server
    server.kill()


@pytest.fixture
def instances(redis_server, start_instance):
    return start_instance(shared=True), start_instance(shared=True)


@pytest.fixture
def tabs(instances):
    """Return one client per web process, both with the same session."""
    first = instances[0].open_tab()
    first.client.get("/")
    return first, instances[1].open_tab(same_session_as=first)


def test_either_process_serves_the_session_and_redis_holds_no_plaintext(
    redis_server, instances, tabs, monkeypatch
):
    page = tabs[0].fetch_page_text(uploads := tabs[0].store_upload(CSV_CONTENT))
    assert has_clustering_result(page)
    with monkeypatch.context() as patch:
        patch.setattr(instances[1].services.jobs, "submit_or_poll", pytest.fail)
        assert tabs[1].fetch_page_text(uploads) == page
    assert instances[0].list_files("visitors/*/cache/*/*") == []
    values = [
        redis_server.client.get(name)
        for name in redis_server.list_result_keys()
        if redis_server.client.type(name) == b"string"
    ]
    assert len(values) > 3
    assert not any(SUBJECT_NAME.encode() in value or b"numpy" in value for value in values)
    assert format_message(MissingUpload()) in instances[1].open_tab().fetch_page_text(uploads)


def test_a_job_runs_once_whichever_process_is_polled_and_either_cancels_it(
    tabs, blocking_method, monkeypatch
):
    monkeypatch.setattr(shared_state, "_HEARTBEAT_TTL_SECONDS", 60)
    start_blocking_job(tabs[0], uploads := tabs[0].store_upload(CSV_CONTENT))
    start_blocking_job(tabs[1], uploads)
    assert blocking_method.start_count == 1
    tabs[1].request_view(uploads, cancelled=True)
    wait_until(lambda: blocking_method.finish_count)
    start_blocking_job(tabs[1], uploads)
    blocking_method.release_event.set()
    assert has_clustering_result(tabs[0].fetch_page_text(uploads, settings=BLOCKING_SETTINGS))
    assert blocking_method.start_count == 2


def test_deletion_and_expiry_remove_only_that_sessions_keys(redis_server, instances, tabs):
    other = instances[0].open_tab()
    other.fetch_page_text(other.store_upload(OTHER_CSV_CONTENT))
    other_keys = redis_server.list_result_keys()
    tabs[0].fetch_page_text(tabs[0].store_upload(CSV_CONTENT))
    assert redis_server.list_result_keys() > other_keys
    tabs[1].client.delete("/uploads")
    assert redis_server.list_result_keys() == other_keys
    os.utime(next(instances[0].root.glob("visitors/*")), (0, 0))
    instances[1].services.remove_expired_data()
    assert redis_server.list_result_keys() == set()


def test_corrupt_or_swapped_values_are_recomputed(redis_server, tabs):
    page = tabs[0].fetch_page_text(uploads := tabs[0].store_upload(CSV_CONTENT))
    names = [
        name
        for name in redis_server.list_result_keys()
        if redis_server.client.type(name) == b"string"
    ]
    values = redis_server.client.mget(names)
    for corrupt_values in (values[1:] + values[:1], [value[:5] for value in values]):
        redis_server.client.mset(dict(zip(names, corrupt_values, strict=True)))
        assert tabs[1].fetch_page_text(uploads) == page


def test_session_size_is_limited_and_a_full_redis_cancels_no_job(redis_server, start_instance):
    services = start_instance(shared=True, results_mb=0.025).services
    namespace = services.sessions.ensure_cache_directory(services.sessions.get_by_token("a"))
    for key in "abc":
        services.results.set(namespace, key, bytes(10_000))
    assert [services.results.get(namespace, key) is not None for key in "abc"] == [
        False,
        True,
        True,
    ]

    # A full Redis rejects the new key, and the stale one would cancel every newer job.
    (job_state := shared_state.SharedJobState(services.redis)).set_requested_key("tab", "older")
    redis_server.client.config_set("maxmemory", 1)
    job_state.set_requested_key("tab", "newer")
    assert job_state.get_requested_key("tab") is None


def test_a_job_survives_a_redis_outage_and_the_connection_recovers(
    redis_server, tabs, blocking_method, caplog
):
    expected = tabs[0].fetch_page_text(uploads := tabs[0].store_upload(CSV_CONTENT))
    start_blocking_job(tabs[0], uploads)
    redis_server.kill()
    assert tabs[0].client.get("/health").json["status"] == "degraded"
    assert tabs[1].fetch_page_text(uploads, tab="b") == expected
    blocking_method.release_event.set()
    assert has_clustering_result(tabs[0].fetch_page_text(uploads, settings=BLOCKING_SETTINGS))
    assert blocking_method.start_count == 1
    assert caplog.text.count("Redis cannot be reached") == 2

    redis_server.start()
    wait_until(lambda: tabs[0].client.get("/health").json["status"] == "ok")
    assert has_clustering_result(tabs[0].fetch_page_text(tabs[0].store_upload(OTHER_CSV_CONTENT)))
    assert redis_server.list_result_keys()
