"""Host and origin checks, cookies, security headers and reverse proxies."""

import pytest

from tests.support.server_helpers import CSV_CONTENT

FORWARDED = {
    "X-Forwarded-For": "192.0.2.9",
    "X-Forwarded-Proto": "https",
    "X-Forwarded-Host": "lab.test",
}


def get_statuses(instance, *names):
    return [
        instance.open_tab().client.get("/", headers={"Host": name}).status_code for name in names
    ]


def test_only_loopback_hosts_are_allowed_by_default(instance):
    assert get_statuses(instance, "localhost:8050", "127.0.0.1:9000", "[::1]:8050") == [200] * 3
    assert (
        get_statuses(instance, "other.test", "localhost.other.test:8050", "[2001:db8::1]")
        == [400] * 3
    )
    assert (
        "CURVEKIN_HOSTS" in instance.open_tab().client.get("/", headers={"Host": "other.test"}).text
    )


def test_configured_hosts_are_allowed(start_instance, monkeypatch):
    monkeypatch.setenv("CURVEKIN_HOSTS", "Lab.test, 192.0.2.7,[2001:db8::1],")
    names = "lab.test:8050", "192.0.2.7", "[2001:db8::1]:80", "other.test"
    assert get_statuses(start_instance(), *names) == [200, 200, 200, 400]


def test_other_sites_can_neither_upload_nor_delete_but_may_link(tab, instance):
    assert tab.post_upload(b"kept", headers={"Origin": "http://localhost"}).status_code == 200
    origins = "http://other.test", "http://localhost:81", "null", "http://["
    cross_site_headers = [{"Origin": origin} for origin in origins] + [
        {"Sec-Fetch-Site": "same-site"}
    ]
    for headers in cross_site_headers:
        assert tab.post_upload(b"refused", headers=headers).status_code == 403
        assert tab.client.delete("/uploads", headers=headers).status_code == 403
    assert [path.read_bytes() for path in instance.list_files()] == [b"kept"]
    for destination, status in (("document", 200), ("script", 403), ("iframe", 403)):
        headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": destination}
        assert tab.client.get("/", headers=headers).status_code == status


def test_the_csp_is_same_origin_and_the_cookie_is_http_only(tab):
    headers = tab.client.get("/").headers
    policy = dict(rule.split(None, 1) for rule in headers["Content-Security-Policy"].split(";"))
    assert (policy["default-src"], policy["frame-ancestors"]) == ("'self'", "'none'")
    assert "unsafe" not in policy["script-src"]
    assert headers["Cache-Control"] == "no-store"
    cookie = tab.client.get_cookie("curvekin_visitor")
    assert (cookie.http_only, cookie.same_site) == (True, "Lax")


def test_a_valid_session_token_is_kept_and_a_malformed_one_replaced(tab):
    def fetch_session_token():
        tab.client.get("/")
        return tab.client.get_cookie("curvekin_visitor").value

    tab.client.set_cookie("curvekin_visitor", "1")
    token = fetch_session_token()
    assert len(token) == 64
    assert fetch_session_token() == token


def test_personal_mode_rejects_forwarded_requests(tab, instance):
    for header in (*FORWARDED, "Forwarded", "Via", "X-Real-IP"):
        response = tab.post_upload(CSV_CONTENT, headers={header: "localhost"})
        assert (response.status_code, "--proxy" in response.text) == (403, True)
    assert instance.list_files() == []


@pytest.mark.parametrize(
    ("peer", "name", "status"),
    [("10.0.0.5", "lab.test", 200), ("10.0.1.5", "lab.test", 403), ("10.0.0.5", "other.test", 400)],
)
def test_only_the_configured_proxy_is_trusted(start_instance, peer, name, status):
    tab = start_instance(shared=True, hosts="lab.test", proxy="10.0.0.0/24").open_tab()
    headers = FORWARDED | {"X-Forwarded-Host": name, "Origin": f"https://{name}"}
    response = tab.post_upload(CSV_CONTENT, headers=headers, environ_base={"REMOTE_ADDR": peer})
    assert response.status_code == status
    assert ("Secure" in response.headers.get("Set-Cookie", "")) == (status == 200)


def test_a_prefix_is_served_whether_or_not_the_proxy_strips_it(start_instance):
    client = (
        start_instance(shared=True, hosts="lab.test", proxy="127.0.0.1", prefix="lab/ck/")
        .open_tab()
        .client
    )
    for path in ("/lab/ck/", "/"):
        page = client.get(path, headers=FORWARDED)
        assert 'src="/lab/ck/assets/state.js' in page.text
        assert "Path=/lab/ck/" in page.headers["Set-Cookie"]
    assert [client.get(path).location for path in ("/lab/ck", "/")] == ["/lab/ck/"] * 2
    assert client.get("/lab/ck/elsewhere/").status_code == 404


def test_health_skips_host_and_login_checks_and_reports_unwritable_storage(start_instance):
    instance = start_instance(hosts="lab.test")
    client = instance.open_tab().client
    response = client.get("/health", headers={"Host": "192.0.2.7"})
    assert (response.json["status"], "Set-Cookie" in response.headers) == ("ok", False)
    instance.root.rename(instance.root.with_name("unmounted"))
    assert client.get("/health").status_code == 503
