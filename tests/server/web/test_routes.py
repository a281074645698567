"""The upload route and its limits."""

import errno
import io
import shutil

from curvekin.analyses.spec import compute_digest
from curvekin.cohort.diagnostics.reading import InputTooLarge, TooManyFiles
from curvekin.reporting.i18n.formatting import format_message
from curvekin.server.web import routes


def list_stored_digests(instance):
    return sorted(path.name for path in instance.root.rglob("uploads/*"))


def upload_files(tab, names):
    files = [(io.BytesIO(name.encode()), name) for name in names]
    return tab.client.post("/uploads", data={"files": files})


def test_files_keep_their_names_and_system_files_are_dropped(tab, instance):
    names = ["队/甲.csv", "b.csv"]
    response = upload_files(tab, [*names, "队/.DS_Store"])
    digests = [compute_digest(name.encode()) for name in names]
    assert [list(pair) for pair in zip(names, digests, strict=True)] == [
        [upload["name"], upload["digest"]] for upload in response.json["uploads"]
    ]
    assert list_stored_digests(instance) == sorted(digests)


def test_only_uploads_may_be_large(tab, monkeypatch):
    monkeypatch.setitem(tab.client.application.config, "MAX_CONTENT_LENGTH", 1000)
    assert tab.client.post("/_dash-update-component", json="x" * 2000).status_code == 413
    assert tab.post_upload(b"x" * 2000).status_code == 200


def test_an_oversized_request_is_rejected_with_the_limit(start_instance, monkeypatch):
    monkeypatch.setattr(routes, "MAX_CALLBACK_BYTES", 500)
    instance = start_instance(upload_mb=1)
    response = instance.open_tab().post_upload(bytes(1_001_000))
    assert (response.status_code, response.json["error"]) == (413, format_message(InputTooLarge(1)))
    assert list_stored_digests(instance) == []


def test_too_many_files_are_rejected_with_the_limit(tab, instance, monkeypatch):
    monkeypatch.setattr(routes, "MAX_FILES", 3)
    response = upload_files(tab, "abcd")
    assert (response.status_code, response.json["error"]) == (413, format_message(TooManyFiles(3)))
    assert list_stored_digests(instance) == []
    assert upload_files(tab, "abc").status_code == 200


def test_a_full_disk_is_reported_and_leaves_no_partial_file(tab, instance, monkeypatch):
    def write_partially(_source, target):
        target.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(shutil, "copyfileobj", write_partially)
    assert tab.post_upload(b"content").status_code == 507
    assert instance.list_files() == []
