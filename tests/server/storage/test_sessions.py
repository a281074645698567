"""Expiry and deletion of session data."""

import os
import time
from pathlib import Path, PureWindowsPath

import pytest

from curvekin.analyses.diagnostics import MissingUpload
from curvekin.components.layout.retention_notice import describe_data_retention
from curvekin.reporting.i18n.formatting import format_message
from curvekin.server.config import ServerConfig
from tests.support.server_helpers import CSV_CONTENT, SUBJECT_NAME, wait_until


def set_idle_hours(instance, hours):
    for directory in instance.root.glob("visitors/*"):
        os.utime(directory, (time.time() - hours * 3600,) * 2)


@pytest.mark.parametrize(
    ("shared", "hours", "expected_text"), [(0, 2160, "90 days"), (1, 24, "24 hours")]
)
def test_cleanup_deletes_sessions_after_the_displayed_timeout(
    start_instance, shared, hours, expected_text
):
    instance = start_instance(shared)
    idle, returning = instance.open_tab(), instance.open_tab()
    assert expected_text in idle.client.get("/_dash-layout").text
    uploads = idle.store_upload(CSV_CONTENT)
    returning.post_upload(CSV_CONTENT)
    set_idle_hours(instance, 0.99 * hours)
    instance.services.remove_expired_data()
    assert len(instance.list_files()) == 2
    [*directories] = instance.root.glob("visitors/*")
    returning.fetch_page_text(uploads)
    for directory in directories:
        os.utime(directory, (directory.stat().st_mtime - 0.02 * hours * 3600,) * 2)
    instance.services.remove_expired_data()
    assert len(list(instance.root.glob("visitors/*"))) == 1
    assert SUBJECT_NAME in returning.fetch_page_text(uploads)


def test_expired_data_are_not_served_even_before_cleanup(tab, instance):
    tab.fetch_page_text(uploads := tab.store_upload(CSV_CONTENT))
    set_idle_hours(instance, 2161)
    assert format_message(MissingUpload()) in tab.fetch_page_text(uploads)
    assert instance.list_files() == []


def test_expired_data_are_deleted_without_a_request(start_instance):
    first = start_instance(shared=True)
    (tab := first.open_tab()).fetch_page_text(tab.store_upload(CSV_CONTENT))
    assert len(first.list_files()) > 3
    set_idle_hours(first, 0)
    start_instance(shared=True, idle_hours=0.0003)
    wait_until(lambda: not list(first.root.glob("*/*")))


def test_a_locked_directory_blocks_no_other_deletion_and_is_retried(instance, monkeypatch, caplog):
    for content in (b"a", b"b", b"c"):
        instance.open_tab().post_upload(content)
    locked_session = instance.services.sessions.list_sessions()[0]
    [locked_file] = locked_session.upload_directory.iterdir()
    (locked_session.directory / "other").touch()
    set_idle_hours(instance, 2161)

    def simulate_file_lock(operation):
        """Wrap `operation` to fail on the locked paths, as on Windows while a file is open."""

        def try_operation(path, *args, **options):
            if Path(path).name in (locked_session.directory.name, locked_file.name):
                raise PermissionError
            return operation(path, *args, **options)

        return try_operation

    with monkeypatch.context() as patch:
        for name in ("rename", "unlink"):
            patch.setattr(os, name, simulate_file_lock(getattr(os, name)))
        instance.services.remove_expired_data()
    assert instance.list_files() == [locked_file]
    assert "PermissionError" in caplog.text
    instance.services.remove_expired_data()
    assert instance.list_files() == []


def test_cache_paths_fit_the_windows_limit_and_ignore_ds_store(start_instance):
    services = start_instance(shared=True).services
    session = services.sessions.get_by_token("a")
    (session.directory / "cache").mkdir(parents=True)
    (session.directory / "cache" / ".DS_Store").touch()
    services.results.set(namespace := services.sessions.ensure_cache_directory(session), "key", 1)
    [path] = namespace.iterdir()
    windows_root = PureWindowsPath("C:/Users", "a" * 40, "AppData/Local/curvekin")
    assert len(str(windows_root / path.relative_to(services.config.data))) < 260


def test_shared_mode_never_expires_the_data_of_personal_mode(tab, instance, start_instance):
    uploads = tab.store_upload(CSV_CONTENT)
    set_idle_hours(instance, 100)
    start_instance(shared=True).services.remove_expired_data()
    assert SUBJECT_NAME in tab.fetch_page_text(uploads)


@pytest.mark.parametrize(
    ("hours", "expected_text"), [(1, "1 hour."), (0.5, "30 min."), (72, "3 days.")]
)
def test_the_retention_notice_states_the_idle_timeout(hours, expected_text):
    assert describe_data_retention(ServerConfig(idle_hours=hours)).endswith(expected_text)
