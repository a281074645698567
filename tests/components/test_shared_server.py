"""A shared server behind a TLS proxy, with a path prefix and an access code."""

import http.client
import ssl
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect

from curvekin.server.dask_backend.tls import ensure_key, get_key_path
from tests.support.browser_steps import assert_accessible
from tests.support.dashboard import Dashboard, start_server
from tests.support.synthetic_data import make_three_cluster_table

SERVE_ARGUMENTS = (
    "-m curvekin serve --port 0 --hosts localhost --proxy 127.0.0.1 --prefix /lab --idle-hours 3"
)


@contextmanager
def start_tls_proxy(upstream, certificate):
    class Forwarder(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            forwarded_headers = {
                "X-Forwarded-Proto": "https",
                "X-Forwarded-Host": self.headers["Host"],
            }
            connection = http.client.HTTPConnection(upstream)
            headers = dict(self.headers) | forwarded_headers | {"Host": upstream}
            connection.request(self.command, self.path, body, headers)
            response = connection.getresponse()
            self.send_response_only(response.status)
            for name, value in response.getheaders():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(response.read())

        do_GET = do_POST = do_DELETE = forward  # noqa: N815

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    with ThreadingHTTPServer(("127.0.0.1", 0), Forwarder, bind_and_activate=False) as proxy:
        proxy.request_queue_size = 64
        proxy.handle_error = lambda *_args: None  # Chromium drops its first handshake
        proxy.server_bind()
        proxy.server_activate()
        proxy.socket = context.wrap_socket(proxy.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield f"https://localhost:{proxy.server_port}/lab"
        finally:
            proxy.shutdown()


@pytest.fixture
def address(browser, tmp_path, monkeypatch):
    monkeypatch.setenv("CURVEKIN_DASK_KEY", str(tmp_path / "certificate.pem"))
    ensure_key()
    with (
        start_server(
            tmp_path, (sys.executable, *SERVE_ARGUMENTS.split()), Path(__file__).parents[2]
        ) as direct,
        start_tls_proxy(urlsplit(direct).netloc, get_key_path()) as proxied,
    ):
        yield proxied
    assert (tmp_path / "log.txt").read_text() == ""


def test_two_sessions_log_in_through_a_proxy_and_stay_isolated(
    browser, address, tmp_path, write_csv_file
):
    code, unexpected_responses = (tmp_path / "shared" / "access-code").read_text(), []

    def record_unexpected_response(response):
        if response.status >= 400 or not response.url.startswith((address, "blob:", "data:")):
            unexpected_responses.append((response.url, response.status))

    def log_in(context, *attempts):
        context.on("response", record_unexpected_response)
        (page := context.new_page()).goto(address)
        assert_accessible(page)
        for attempt in attempts:
            page.get_by_label("Access code").fill(attempt)
            page.keyboard.press("Enter")
            expect(
                page.get_by_text("not the code" if attempt != code else "try an example")
            ).to_be_visible()
        return Dashboard(page, None)

    def count_subjects_and_clusters(dashboard):
        groups = pd.read_csv(dashboard.download("Download groups"))
        return len(groups), groups["group"].nunique()

    with (
        browser.new_context(ignore_https_errors=True) as first_context,
        browser.new_context(ignore_https_errors=True) as second_context,
    ):
        first, second = log_in(first_context, "a guess", code), log_in(second_context, code)
        expect(first.page.locator("#welcome")).to_contain_text("unused for 3 hours")
        assert all(
            cookie["secure"] and cookie["path"] == "/lab/" for cookie in first_context.cookies()
        )
        first.click("Regional panel")
        expect(first.page.locator("#top .simulated")).to_be_visible()
        assert_accessible(first.page)
        first.drop([write_csv_file(make_three_cluster_table(12))])
        second.upload([write_csv_file(make_three_cluster_table(15, seed=1))])
        second.move_slider("Number of groups")
        assert count_subjects_and_clusters(first) == (12, 3)
        first.page.once("dialog", lambda dialog: dialog.accept())
        first.click("Delete my data")
        assert count_subjects_and_clusters(second) == (15, 4)
    assert len(list(tmp_path.glob("shared/visitors/*"))) == 1
    assert unexpected_responses == [(f"{address}/", 403)]
