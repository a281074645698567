"""Access-code login and its rate limits."""

import pytest

from curvekin.server.web import authentication
from tests.support.server_helpers import CSV_CONTENT

CODE = "open-sesame"


@pytest.fixture
def instance(start_instance, monkeypatch):
    monkeypatch.setenv("CURVEKIN_ACCESS_CODE", CODE)
    return start_instance(hosts="lab.test")


def log_in(tab, code, address="127.0.0.1"):
    return tab.client.post("/", data={"code": code}, environ_base={"REMOTE_ADDR": address})


def is_authenticated(tab):
    return tab.client.get("/_dash-layout").status_code == 200


def test_only_the_login_form_health_and_static_files_are_public(tab, instance):
    page = tab.client.get("/").text
    assert 'name="code"' in page
    assert "24 hours" in page
    assert CODE not in page
    for rule in instance.app.server.url_map.iter_rules():
        if not rule.arguments and rule.rule not in ("/", "/health"):
            for method in rule.methods:
                assert tab.client.open(rule.rule, method=method).status_code == 403
    assert tab.post_upload(CSV_CONTENT).status_code == 403
    assert instance.list_files() == []


def test_the_correct_code_authenticates_only_that_session(tab, instance):
    assert [log_in(tab, wrong_code).status_code for wrong_code in ("", CODE[:-1], "芝麻开门")] == [
        403
    ] * 3
    assert not is_authenticated(tab)
    assert log_in(tab, f" {CODE.upper()} ").status_code == 303
    assert is_authenticated(tab)
    other = instance.open_tab()
    other.client.set_cookie("curvekin_pass", tab.client.get_cookie("curvekin_pass").value)
    assert not is_authenticated(other)


def test_a_token_survives_a_restart_but_not_a_change_of_code(tab, start_instance, monkeypatch):
    def is_authenticated_after_restart():
        restarted = start_instance(hosts="lab.test").open_tab(same_session_as=tab)
        restarted.client.set_cookie("curvekin_pass", tab.client.get_cookie("curvekin_pass").value)
        return is_authenticated(restarted)

    log_in(tab, CODE)
    assert is_authenticated_after_restart()
    monkeypatch.setenv("CURVEKIN_ACCESS_CODE", "another-code")
    assert not is_authenticated_after_restart()


def test_a_generated_code_persists_and_is_unique_to_its_installation(start_instance, tmp_path):
    first, restarted = start_instance(hosts="lab.test"), start_instance(hosts="lab.test")
    unrelated = start_instance(hosts="lab.test", data=tmp_path / "other")
    code = authentication.get_access_code(first.services.config)
    assert not is_authenticated(first.open_tab())
    assert [
        log_in(instance.open_tab(), code).status_code for instance in (restarted, unrelated)
    ] == [303, 403]


def test_failed_logins_are_rate_limited_per_address_and_in_total(instance, monkeypatch):
    monkeypatch.setattr(authentication, "_MAX_FAILURES_PER_CLIENT", 2)
    monkeypatch.setattr(authentication, "_MAX_TOTAL_FAILURES", 3)

    def get_status(code, address):
        return log_in(instance.open_tab(), code, address).status_code

    assert [get_status("wrong", f"2001:db8::{host}") for host in (1, 2, 3)] == [403, 403, 429]
    assert [get_status(CODE, address) for address in ("2001:db8::4", "192.0.2.1")] == [429, 303]
    assert [get_status("wrong", "192.0.2.2"), get_status(CODE, "192.0.2.3")] == [403, 429]
    monkeypatch.setattr(authentication, "_RATE_LIMIT_WINDOW_SECONDS", -1)
    assert get_status(CODE, "2001:db8::4") == 303
