"""Corrupt cache entries and a full disk cause recomputation, never a wrong result."""

import errno
import os
import shutil
from collections import namedtuple
from functools import partial

import pytest

from curvekin.analyses.diagnostics import MissingUpload
from curvekin.analyses.spec import AnalysisSpec
from curvekin.reporting.i18n.formatting import format_message
from tests.support.server_helpers import (
    CSV_CONTENT,
    OTHER_CSV_CONTENT,
    has_clustering_result,
    wait_until,
)


def flip_middle_bit(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


CORRUPTIONS = flip_middle_bit, lambda content: content[:-9], lambda content: content[:4] + bytes(4)


def test_corrupt_results_are_recomputed(tab, instance):
    page = tab.fetch_page_text(uploads := tab.store_upload(CSV_CONTENT))
    results = instance.list_files("visitors/*/cache/*/*")
    assert has_clustering_result(page)
    for corrupt in (*CORRUPTIONS, lambda _content: b""):
        corrupt_contents = [corrupt(path.read_bytes()) for path in results]
        for path, content in zip(results, corrupt_contents, strict=True):
            path.write_bytes(content)
        assert tab.fetch_page_text(uploads) == page
        assert not any(path.read_bytes() in corrupt_contents for path in results)


def test_a_corrupt_upload_is_rejected_until_it_is_uploaded_again(tab, instance):
    uploads = tab.store_upload(CSV_CONTENT)
    [path] = instance.list_files()
    path.write_bytes(flip_middle_bit(CSV_CONTENT))
    assert format_message(MissingUpload()) in tab.fetch_page_text(uploads)
    tab.post_upload(CSV_CONTENT)
    assert has_clustering_result(tab.fetch_page_text(uploads))


def test_a_result_that_cannot_be_unpickled_is_a_cache_miss(instance, monkeypatch):
    results, namespace = (
        instance.services.results,
        instance.services.sessions.example_cache_directory,
    )
    results.set(namespace, "key", flip_middle_bit)
    assert results.get(namespace, "key") is flip_middle_bit
    monkeypatch.delitem(globals(), "flip_middle_bit")
    assert results.get(namespace, "key") is None


def test_the_data_directory_may_be_deleted_while_the_server_runs(tab, instance):
    shutil.rmtree(instance.root)
    assert tab.post_upload(CSV_CONTENT).status_code == 200
    assert os.name == "nt" or (instance.root / "visitors").stat().st_mode & 0o077 == 0
    (instance.root / "trash").rmdir()
    tab.client.delete("/uploads")
    assert instance.list_files() == []

    instance.services.sessions.example_cache_directory.rmdir()
    with instance.app.server.test_request_context():
        run_task = partial(
            instance.services.run_task,
            "a",
            "key",
            AnalysisSpec(example="squad"),
            allow_inline=False,
        )
        assert wait_until(
            lambda: run_task(lambda context: context.progress("", 0) or "done") == "done"
        )


def raise_disk_full(*_args, **_options):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_on_a_full_disk_results_are_kept_in_memory_until_deleted(tab, instance, monkeypatch):
    other = instance.open_tab()
    expected, uploads = (
        other.fetch_page_text(other.store_upload(CSV_CONTENT)),
        tab.store_upload(CSV_CONTENT),
    )
    initial_files = instance.list_files()
    monkeypatch.setattr(shutil, "disk_usage", lambda _path: namedtuple("Usage", "free")(0))
    assert tab.fetch_page_text(uploads) == expected
    assert instance.list_files() == initial_files
    monkeypatch.setattr(instance.services.jobs, "submit_or_poll", pytest.fail)
    assert tab.fetch_page_text(uploads) == expected
    tab.client.delete("/uploads")
    assert instance.services.results._overflow == {}


def test_a_failure_to_create_a_directory_is_reported_as_a_full_disk(tab, instance, monkeypatch):
    uploads = tab.store_upload(CSV_CONTENT)
    with monkeypatch.context() as patch:
        patch.setattr("os.mkdir", raise_disk_full)
        assert "disk is full" in tab.fetch_page_text(uploads)
        assert tab.post_upload(OTHER_CSV_CONTENT).status_code == 507
    assert has_clustering_result(tab.fetch_page_text(uploads))
