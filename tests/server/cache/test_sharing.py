"""Isolation of concurrent sessions and tabs, and sharing of the examples' results."""

from dataclasses import fields, replace

import pytest

from curvekin.analyses.spec import AnalysisSpec
from curvekin.cohort.datasets.registry import EXAMPLES
from curvekin.cohort.datasets.squad import make_squad_cohort
from curvekin.server.cache.sharing import is_public
from curvekin.server.jobs.manager import QUEUED_MESSAGE
from tests.support.http_client import build_view_request
from tests.support.server_helpers import (
    BLOCKING_SETTINGS,
    CSV_CONTENT,
    OTHER_CSV_CONTENT,
    SUBJECT_NAME,
    has_clustering_result,
    start_blocking_job,
    wait_until,
)


def test_two_tabs_of_one_session_have_independent_jobs(tab, blocking_method):
    uploads, other_uploads = tab.store_upload(CSV_CONTENT), tab.store_upload(OTHER_CSV_CONTENT)
    start_blocking_job(tab, uploads)
    page = tab.fetch_page_text(other_uploads, tab="b")
    assert (has_clustering_result(page), SUBJECT_NAME in page) == (True, False)
    tab.fetch_page_text(other_uploads, tab="b", cancelled=True)
    blocking_method.release_event.set()
    assert SUBJECT_NAME in tab.fetch_page_text(uploads, settings=BLOCKING_SETTINGS)
    assert blocking_method.start_count == 1


def test_a_session_at_its_job_limit_does_not_block_others(start_instance, blocking_method):
    instance = start_instance(shared=True, jobs=2, total_jobs=4)
    busy_tab, other = instance.open_tab(), instance.open_tab()
    uploads = busy_tab.store_upload(CSV_CONTENT)
    for k in (2, 3):
        start_blocking_job(busy_tab, uploads, tab=str(k), settings=BLOCKING_SETTINGS | {"k": k})
    assert busy_tab.request_download("tidy.csv", uploads)["step"] == QUEUED_MESSAGE
    assert has_clustering_result(other.fetch_page_text(other.store_upload(OTHER_CSV_CONTENT)))
    blocking_method.release_event.set()
    assert SUBJECT_NAME.encode() in busy_tab.download("tidy.csv", uploads)["content"]


def test_a_download_reports_progress_survives_a_view_request_and_can_be_cancelled(
    tab, blocking_method
):
    uploads = tab.store_upload(CSV_CONTENT)
    wait_until(
        lambda: (
            tab.request_download("groups.csv", uploads, settings=BLOCKING_SETTINGS)["step"]
            == "Blocked"
        )
    )
    assert has_clustering_result(tab.fetch_page_text(uploads))
    assert blocking_method.finish_count == 0
    assert "content" not in tab.request_download(
        "groups.csv", uploads, settings=BLOCKING_SETTINGS, cancelled=True
    )
    wait_until(lambda: blocking_method.finish_count)


@pytest.fixture
def squad_calls(monkeypatch):
    """Return a list that gains an item whenever the squad example is simulated."""
    calls = []
    monkeypatch.setitem(EXAMPLES, "squad", lambda: calls.append(1) or make_squad_cohort(9))
    return calls


def test_an_example_is_computed_once_for_concurrent_sessions(
    instance, blocking_method, squad_calls
):
    with pytest.MonkeyPatch.context() as patch:
        # A typed seed would otherwise make the analysis private.
        patch.setattr("curvekin.server.services.is_public", lambda _spec: True)
        tabs = [instance.open_tab() for _ in range(3)]
        start_blocking_job(tabs[0], [], example="squad")
        assert all(
            "step" in tab.request_view([], example="squad", settings=BLOCKING_SETTINGS)
            for tab in tabs
        )
        blocking_method.release_event.set()
        pages = {
            tab.fetch_page_text([], example="squad", settings=BLOCKING_SETTINGS) for tab in tabs
        }
        assert len(pages) == 1
    assert (blocking_method.start_count, len(squad_calls)) == (1, 1)


def test_text_typed_into_an_example_is_cached_only_in_its_session(tab, instance, squad_calls):
    original_page = tab.fetch_page_text([], example="squad")
    shared_files = instance.list_files()
    assert shared_files == instance.list_files("examples/*") != []
    subject = make_squad_cohort(9).subjects[0]
    corrections = [
        {"action": "type_in", "subject": subject, "attribute": "team", "value": SUBJECT_NAME}
    ]
    assert (
        SUBJECT_NAME.encode()
        in tab.download("tidy.csv", [], example="squad", corrections=corrections)["content"]
    )
    tab.fetch_page_text([], example="squad", corrections=corrections)
    assert any(
        SUBJECT_NAME.encode() in path.read_bytes() for path in instance.list_files("visitors/**/*")
    )
    pinned = {"settings": {"method": "shape"}, "corrections": corrections}
    view_state = {"tab": "compare", "against": "pinned", "pinned": pinned}
    tab.fetch_page_text([], example="squad", looks=view_state)
    assert instance.list_files("examples/*") == shared_files
    assert instance.open_tab().fetch_page_text([], example="squad") == original_page
    tab.client.delete("/uploads")
    assert (instance.list_files(), len(squad_calls)) == (shared_files, 1)


def make_example_spec(name="squad", **settings):
    return AnalysisSpec.parse(build_view_request([], example=name, settings=settings)["analysis"])


def test_only_menus_switches_and_sliders_leave_an_example_public():
    assert all(is_public(make_example_spec(name)) for name in EXAMPLES)
    assert is_public(make_example_spec(k=4, method="raw", keep_all=True, epsilon=0.35))
    typed_settings = {
        "seed": 1971,
        "start": "1:00",
        "only": ["a=b"],
        "indicators": [SUBJECT_NAME],
        "bin_width": 7,
    }
    for name, value in (typed_settings | {"epsilon": 0.071234}).items():
        assert not is_public(make_example_spec(**{name: value}))
    for field_name in {field.name for field in fields(AnalysisSpec)} - {"example", "settings"}:
        assert not is_public(replace(make_example_spec(), **{field_name: (SUBJECT_NAME,)}))
    assert not is_public(AnalysisSpec())
