"""A session's data reach no other session and no log, and can be deleted."""

import os
import threading

import pytest

from curvekin.analyses.diagnostics import InvalidSpec, MissingUpload
from curvekin.analyses.methods.shape import fit as shape_fit
from curvekin.reporting.i18n.formatting import format_message
from curvekin.server.storage.uploads import UploadStore
from tests.support.server_helpers import (
    BLOCKING_SETTINGS,
    CSV_CONTENT,
    SUBJECT_NAME,
    has_clustering_result,
    start_blocking_job,
    wait_until,
)


def test_another_sessions_spec_gives_no_access_to_its_data(tab, instance):
    uploads = tab.store_upload(CSV_CONTENT)
    assert SUBJECT_NAME in tab.fetch_page_text(uploads)
    assert SUBJECT_NAME.encode() in tab.download("groups.csv", uploads)["content"]
    page = instance.open_tab().fetch_page_text(uploads)
    assert SUBJECT_NAME not in page
    assert format_message(MissingUpload()) in page
    assert instance.open_tab().download("groups.csv", uploads)["refusal"] == format_message(
        MissingUpload()
    )


def test_another_sessions_tab_id_neither_joins_nor_cancels_a_job(tab, instance, blocking_method):
    uploads, other = tab.store_upload(CSV_CONTENT), instance.open_tab()
    start_blocking_job(tab, uploads)
    assert format_message(MissingUpload()) in other.fetch_page_text(
        uploads, settings=BLOCKING_SETTINGS
    )
    other.fetch_page_text(uploads, settings=BLOCKING_SETTINGS, cancelled=True)
    blocking_method.release_event.set()
    assert has_clustering_result(tab.fetch_page_text(uploads, settings=BLOCKING_SETTINGS))
    assert blocking_method.start_count == 1


def test_a_digest_that_is_a_path_is_rejected(tab):
    digest = tab.store_upload(CSV_CONTENT)[0]["digest"]
    page = tab.fetch_page_text([{"name": "table.csv", "digest": f"../uploads/{digest}"}])
    assert format_message(InvalidSpec()) in page


@pytest.mark.skipif(os.name == "nt", reason="Windows has no mode bits")
def test_stored_paths_reveal_no_cookie_and_are_owner_only(start_instance):
    instance = start_instance(shared=True)
    (tab := instance.open_tab()).post_upload(CSV_CONTENT, name="Zebedee.csv")
    [path] = instance.list_files()
    assert tab.client.get_cookie("curvekin_visitor").value not in str(path)
    assert SUBJECT_NAME not in str(path)
    assert instance.services.secret
    for private in ("visitors", "trash", "secret"):
        assert (instance.root / private).stat().st_mode & 0o077 == 0


def test_deletion_removes_all_data_of_only_that_session(tab, instance):
    other = instance.open_tab()
    uploads = other.store_upload(CSV_CONTENT)
    other.fetch_page_text(uploads)
    other_files = instance.list_files()
    tab.fetch_page_text(tab.store_upload(CSV_CONTENT))
    assert tab.client.delete("/uploads").status_code == 204
    assert instance.list_files() == other_files
    assert format_message(MissingUpload()) in tab.fetch_page_text(uploads)
    assert SUBJECT_NAME in other.fetch_page_text(uploads)


def test_deletion_in_one_web_process_cancels_a_job_in_another(
    tab, instance, start_instance, blocking_method
):
    start_blocking_job(tab, tab.store_upload(CSV_CONTENT))
    start_instance().open_tab(same_session_as=tab).client.delete("/uploads")
    wait_until(lambda: blocking_method.finish_count)
    assert instance.list_files() == []


def test_a_job_that_ends_after_deletion_stores_and_logs_nothing(tab, instance, monkeypatch, caplog):
    started, deleted, ended = (threading.Event() for _ in range(3))

    def run_until_deleted(_clustering_input, context):
        try:
            context.get_or_compute(
                "result", lambda: started.set() or (deleted.wait(60) and SUBJECT_NAME)
            )
        finally:
            ended.set()

    monkeypatch.setattr(shape_fit, "cluster_subjects", run_until_deleted)
    uploads = tab.store_upload(CSV_CONTENT)
    while not started.is_set():
        tab.request_view(uploads)
    ended.clear()
    tab.client.delete("/uploads")
    # Another tab of the same session recreates the directory.
    tab.fetch_page_text(uploads, tab="b")
    deleted.set()
    assert ended.wait(60)
    assert instance.list_files() == []
    assert caplog.text == ""


def test_a_failing_analysis_is_logged_without_its_data_and_the_next_works(tab, monkeypatch, caplog):
    uploads = tab.store_upload(CSV_CONTENT)
    with monkeypatch.context() as patch:
        patch.setattr(
            shape_fit,
            "cluster_subjects",
            lambda clustering_input, _: {}[clustering_input.cohort.subjects],
        )
        page = tab.fetch_page_text(uploads) + tab.download("groups.csv", uploads)["refusal"]
    assert '"alert"' in page
    assert "KeyError" in caplog.text
    assert SUBJECT_NAME not in caplog.text + page
    assert has_clustering_result(tab.fetch_page_text(uploads))


def test_a_failing_route_is_logged_without_its_data(tab, monkeypatch, caplog):
    monkeypatch.setattr(UploadStore, "save", lambda _, _session, streams: {}[streams[0].read()])
    response = tab.post_upload(CSV_CONTENT)
    assert response.status_code == 500
    assert "KeyError" in caplog.text
    assert SUBJECT_NAME not in caplog.text + response.text
