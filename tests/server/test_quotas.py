"""Enforcement of the upload, disk and memory quotas, and of setting ranges."""

import io
import zipfile

import pytest

from curvekin.analyses.diagnostics import NumberOutOfRange
from curvekin.analyses.settings.fields import RangeDomain
from curvekin.analyses.settings.schema import SETTING_DECLARATIONS
from curvekin.cohort.limits import reserve_memory
from curvekin.reporting.i18n.formatting import format_message
from curvekin.server.config import MEGABYTE
from curvekin.server.jobs import memory_quota
from curvekin.server.jobs.manager import QUEUED_MESSAGE
from tests.support.server_helpers import (
    BLOCKING_SETTINGS,
    CSV_CONTENT,
    OTHER_CSV_CONTENT,
    has_clustering_result,
    start_blocking_job,
    wait_until,
)
from tests.support.synthetic_data import make_three_cluster_table


def sum_file_sizes(paths):
    return sum(path.stat().st_size for path in paths)


def test_the_upload_quota_applies_per_session_until_deletion(start_instance):
    instance = start_instance(shared=True, upload_mb=1)
    tab, first, second = instance.open_tab(), b"a" * 600_000, b"b" * 600_000
    assert [tab.post_upload(content).status_code for content in (first, first, second)] == [
        200,
        200,
        413,
    ]
    assert "1 MB" in tab.post_upload(second).json["error"]
    assert [path.read_bytes() for path in instance.list_files()] == [first]
    assert instance.open_tab().post_upload(second).status_code == 200
    tab.client.delete("/uploads")
    assert tab.post_upload(second).status_code == 200


def test_the_total_disk_quota_evicts_results_but_never_uploads(start_instance):
    instance = start_instance(shared=True, total_disk_mb=1)
    tab = instance.open_tab()
    page = tab.fetch_page_text(uploads := tab.store_upload(CSV_CONTENT))
    results = instance.list_files("visitors/*/cache/*/*")
    assert instance.open_tab().post_upload(bytes(950_000)).status_code == 200
    assert not all(path.exists() for path in results)
    assert "no room" in instance.open_tab().post_upload(b"c" * 100_000).json["error"]
    assert tab.fetch_page_text(uploads) == page
    assert sum_file_sizes(instance.list_files()) <= MEGABYTE


def test_lru_eviction_applies_per_session(start_instance):
    instance = start_instance(shared=True, results_mb=0.03)
    results, sessions = instance.services.results, instance.services.sessions
    namespace, other_namespace = (
        sessions.ensure_cache_directory(sessions.get_by_token(token)) for token in "ab"
    )
    results.set(other_namespace, "a", bytes(8000))
    for key in "abcd":
        results.set(namespace, key, bytes(8000))
        wait_until(lambda: results.get(namespace, "a") and has_unique_newest_file(namespace))
    assert [results.get(namespace, key) is not None for key in "abcd"] == [True, False, True, True]
    assert results.get(other_namespace, "a")


def has_unique_newest_file(directory):
    times = sorted(path.stat().st_mtime_ns for path in directory.iterdir())
    return len(times) < 2 or times[-1] > times[-2]


def zip_table(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", content)
    return buffer.getvalue()


@pytest.mark.parametrize("kind", ["pairs", "zip", "sparse table"])
def test_a_job_over_the_session_memory_quota_is_rejected(start_instance, kind):
    content = {
        "pairs": lambda: make_three_cluster_table(1500, 3).round(2).to_csv(index=False).encode(),
        "zip": lambda: zip_table(b"0" * 20_000_000),
        "sparse table": lambda: b"subject,time" + b",v" * 1000 + b"\na,1,2" * 5000,
    }[kind]()
    tab = start_instance(shared=True, memory_mb=20).open_tab()
    uploads = tab.store_upload(content)
    assert "allows each visitor 20 MB" in tab.fetch_page_text(uploads)
    assert "allows each visitor 20 MB" in tab.download("groups.csv", uploads)["refusal"]
    assert has_clustering_result(tab.fetch_page_text(tab.store_upload(CSV_CONTENT)))


def test_an_additional_upload_over_the_memory_quota_is_reverted(start_instance):
    tab = start_instance(shared=True, memory_mb=20).open_tab()
    uploads = tab.store_upload(CSV_CONTENT) + tab.store_upload(
        zip_table(b"0" * 20_000_000), "more.zip"
    )
    assert "20 MB" in tab.wait_for_view(uploads, upload="further")["checked"]["refusal"]


@pytest.mark.parametrize("limit", ["memory_mb", "total_memory_mb"])
def test_a_large_job_waits_for_memory_while_small_jobs_run(
    start_instance, blocking_method, monkeypatch, limit
):
    monkeypatch.setattr(memory_quota, "measure_resident_bytes", lambda *_args: 0)
    wait_for_release = blocking_method.wait_for_release
    monkeypatch.setattr(
        blocking_method,
        "wait_for_release",
        lambda context: reserve_memory(60 * MEGABYTE) or wait_for_release(context),
    )
    instance = start_instance(shared=True, **{limit: 100})
    first = instance.open_tab()
    start_blocking_job(first, uploads := first.store_upload(CSV_CONTENT))
    second = instance.open_tab(same_session_as=first if limit == "memory_mb" else None)
    other_uploads = second.store_upload(OTHER_CSV_CONTENT)
    assert has_clustering_result(second.fetch_page_text(other_uploads, tab="b"))
    for _ in range(3):
        wait_until(
            lambda: (
                second.request_view(other_uploads, settings=BLOCKING_SETTINGS, tab="b")["step"]
                == QUEUED_MESSAGE
            )
        )
    assert blocking_method.start_count == 1
    blocking_method.release_event.set()
    assert has_clustering_result(
        second.fetch_page_text(other_uploads, settings=BLOCKING_SETTINGS, tab="b")
    )
    assert has_clustering_result(first.fetch_page_text(uploads, settings=BLOCKING_SETTINGS))


def test_a_job_is_rejected_when_measured_memory_exceeds_the_total(
    start_instance, blocking_method, monkeypatch
):
    resident_bytes = [500 * MEGABYTE]
    monkeypatch.setattr(memory_quota, "measure_resident_bytes", lambda *_args: resident_bytes[0])
    instance = start_instance(shared=True, total_memory_mb=100)
    instance.services.memory_quota.enforce_memory_limit()
    start_blocking_job(tab := instance.open_tab(), uploads := tab.store_upload(CSV_CONTENT))
    resident_bytes[0] += 90 * MEGABYTE
    instance.services.memory_quota.enforce_memory_limit()
    assert tab.request_view(uploads, settings=BLOCKING_SETTINGS)["step"] == "Blocked"
    resident_bytes[0] += 20 * MEGABYTE
    assert "short of memory" in tab.fetch_page_text(uploads, settings=BLOCKING_SETTINGS)
    wait_until(lambda: blocking_method.finish_count)


def test_every_setting_range_is_enforced_on_the_server(tab):
    uploads = tab.store_upload(CSV_CONTENT)
    ranges = {
        name: setting.domain
        for name, setting in SETTING_DECLARATIONS.items()
        if isinstance(setting.domain, RangeDomain)
    }
    assert "k" in ranges
    for name, domain in ranges.items():
        message = format_message(NumberOutOfRange(name, domain.low, domain.high))
        for value in (domain.low - 1, domain.high + 1, "nan"):
            assert message in tab.fetch_page_text(uploads, settings={name: value})
        assert tab.download("groups.csv", uploads, settings={name: -1})["refusal"] == message
