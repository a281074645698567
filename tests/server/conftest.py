"""Fixtures that run the app on Flask's test client, with the requests of the page's scripts."""

import io
import os
import threading
from contextlib import ExitStack

import pytest

from curvekin.analyses.methods.shape import fit as shape_fit
from curvekin.app import create_app
from curvekin.server.config import ServerConfig
from curvekin.server.jobs.process_pool import WorkerProcessPool
from curvekin.server.services import Services
from tests.support.http_client import DashboardClient


class InProcessClient(DashboardClient):
    """A `DashboardClient` on Flask's test client, with its own cookies."""

    def __init__(self, app):
        self.client = app.server.test_client()

    def post(self, path, **content):
        return self.client.post(path, **content).json

    def post_upload(self, content, name="table.csv", **options):
        return self.client.post("/uploads", data={"files": (io.BytesIO(content), name)}, **options)

    def store_upload(self, content, name="table.csv"):
        return self.post_upload(content, name).json["uploads"]


class AppInstance:
    """One web process. Instances with the same data directory share only that and Redis."""

    def __init__(self, config):
        self.services = Services(config)
        self.app, self.root = create_app(self.services), config.root

    def open_tab(self, same_session_as=None):
        """Return a client with a new session, or with that of the client `same_session_as`."""
        tab = InProcessClient(self.app)
        if same_session_as:
            cookie = same_session_as.client.get_cookie("curvekin_visitor")
            tab.client.set_cookie(cookie.key, cookie.value)
        return tab

    def list_files(self, pattern="*/**/*"):
        return sorted(path for path in self.root.glob(pattern) if path.is_file())


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch):
    for name in os.environ:
        if name.startswith("CURVEKIN_") and name != "CURVEKIN_TEST_DATA":
            monkeypatch.delenv(name)


@pytest.fixture
def start_instance(tmp_path, monkeypatch):
    """Yield a factory that takes the options of `serve`. `shared` selects an open demo."""
    # Worker processes take seconds to start, so only tests with a real server use them.
    monkeypatch.setattr(WorkerProcessPool, "run_task", lambda _self, task, _stop_event: task())

    def start(shared=False, **flags):
        shared_flags = {"hosts": "localhost", "open_demo": True} if shared else {}
        instance = AppInstance(
            ServerConfig.load({"data": tmp_path / "data"} | shared_flags | flags)
        )
        stack.callback(instance.services.shutdown)
        return instance

    with ExitStack() as stack:
        yield start


@pytest.fixture
def instance(start_instance):
    return start_instance()


@pytest.fixture
def tab(instance):
    return instance.open_tab()


class BlockingMethod:
    """Wraps a method. If the seed is 1, it reports progress until `release_event` is set."""

    def __init__(self, method):
        self.method, self.start_count, self.finish_count = method, 0, 0
        self.release_event = threading.Event()

    def __call__(self, clustering_input, context):
        if clustering_input.settings.seed == 1:
            context.get_or_compute(
                f"blocked {clustering_input.key} {clustering_input.settings.k}",
                lambda: self.wait_for_release(context),
            )
        return self.method(clustering_input, context)

    def wait_for_release(self, context):
        self.start_count += 1
        try:
            while not self.release_event.wait(0.01):
                context.progress("Blocked", 0.5)
        finally:
            self.finish_count += 1
        return True


@pytest.fixture
def blocking_method(monkeypatch):
    monkeypatch.setattr("curvekin.server.services._POLL_TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(
        shape_fit, "cluster_subjects", method := BlockingMethod(shape_fit.cluster_subjects)
    )
    yield method
    method.release_event.set()
