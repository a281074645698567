"""One server and one Chromium for all browser tests, with a new browser context per test."""

import os
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.dashboard import Dashboard, find_chromium, launch_chromium, start_server
from tests.support.synthetic_data import make_three_cluster_table

LAPTOP_VIEWPORT = {"width": 1366, "height": 900}

expect.set_options(timeout=60_000)


@dataclass(frozen=True)
class LiveServer:
    address: str
    data_directory: Path

    @property
    def log(self):
        return (self.data_directory / "log.txt").read_text()


@pytest.fixture(scope="session")
def browser():
    if find_chromium() is None:
        abort = pytest.fail if os.environ.get("CI") else pytest.skip
        abort("Chromium was not found: install it, or set CHROMIUM to its path")
    with launch_chromium() as chromium:
        yield chromium


@pytest.fixture(scope="session")
def server(browser, tmp_path_factory):
    data_directory = tmp_path_factory.mktemp("server")
    with start_server(data_directory, working_directory=Path(__file__).parents[2]) as address:
        yield LiveServer(address, data_directory)


@pytest.fixture
def browser_errors():
    """Errors recorded in the browser. A test that provokes one checks and clears this list."""
    return []


@pytest.fixture
def open_dashboard(browser, server, browser_errors):
    """Return a function that opens a new session. Its keywords go to `browser.new_context`."""

    def record_console_error(message):
        if message.type == "error":
            browser_errors.append(f"console: {message.text}")

    def record_external_request(request):
        if not request.url.startswith((server.address, f"blob:{server.address}", "data:")):
            browser_errors.append(f"external request: {request.url}")

    def open_page(**options):
        context = contexts.enter_context(
            browser.new_context(**{"viewport": LAPTOP_VIEWPORT, **options})
        )
        context.on("console", record_console_error)
        context.on("request", record_external_request)
        context.on("weberror", lambda failure: browser_errors.append(f"page: {failure.error}"))
        return Dashboard(context.new_page(), server.address)

    log_length = len(server.log)
    with ExitStack() as contexts:
        yield open_page
    assert browser_errors == []
    assert server.log[log_length:] == ""


@pytest.fixture
def dashboard(open_dashboard):
    """A new session that fails on a browser error, an external request or a server log entry."""
    return open_dashboard()


@pytest.fixture
def write_csv_file(tmp_path):
    """Return a function that writes a DataFrame as CSV and returns the path."""

    def write_table(table, name="table.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        table.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return write_table


@pytest.fixture
def clustered_dashboard(dashboard, write_csv_file):
    """The Groups page of `make_three_cluster_table`: three clusters of four subjects."""
    dashboard.upload([write_csv_file(make_three_cluster_table(12))])
    return dashboard
