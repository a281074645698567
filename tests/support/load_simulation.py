"""Simulated users and a long background job, for load tests of a shared server on loopback."""

import json
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from tests.support.dashboard import start_server
from tests.support.http_client import DashboardClient
from tests.support.server_helpers import ROOT

_SERVE_COMMAND = sys.executable, "-m", "curvekin", "serve", "--port", "0", "--hosts", "localhost"

type SliderValues = tuple[int, float]  # K and epsilon


@contextmanager
def start_shared_server(data_directory: Path) -> Iterator[tuple[str, str]]:
    """Yield the address and access code of a server in shared mode."""
    with start_server(data_directory, _SERVE_COMMAND, ROOT) as address:
        yield address, (data_directory / "shared" / "access-code").read_text()


def _get_fingerprints(reply: dict[str, Any]) -> dict[str, str]:
    """Return the fingerprint of every chart, table and text of a Groups page."""
    fingerprints = reply["updates"][-1][1]["data"]
    if "dendrogram" not in fingerprints:
        raise RuntimeError(f"reply has no dendrogram: {json.dumps(reply)[:2000]}")
    return fingerprints


@dataclass
class SimulatedUser:
    """A user of one CSV `table`. `responses` holds every distinct page for each slider setting."""

    table: bytes
    responses: defaultdict[SliderValues, set[str]] = field(default_factory=lambda: defaultdict(set))
    fingerprints: dict[str, str] = field(default_factory=dict)

    def connect(self, address: str, access_code: str) -> None:
        """Log in and upload `table`."""
        self.client = DashboardClient(address)
        self.client.log_in(access_code)
        self.uploads = self.client.store_upload(self.table)

    def move_sliders(self, k: int, epsilon: float) -> float:
        """Return the seconds until the charts arrive. Like the page, request validation next."""
        start, settings = time.perf_counter(), {"method": "shape", "k": k, "epsilon": epsilon}
        reply = self._request_page(settings=settings, skip_validation=True)
        seconds = time.perf_counter() - start
        if reply["isValidationPending"]:
            reply = self._request_page(settings=settings)
        page = json.dumps([self.fingerprints, reply["values"]], sort_keys=True)
        self.responses[k, epsilon].add(page)
        return seconds

    def _request_page(self, **overrides: Any) -> dict[str, Any]:
        reply = self.client.wait_for_view(self.uploads, shown=self.fingerprints, **overrides)
        self.fingerprints = _get_fingerprints(reply)
        return reply


def make_noise_csv(subject_count: int, length: int) -> bytes:
    """Return a long table of random integers, as CSV."""
    values = np.random.default_rng(0).integers(99, size=(subject_count, length))
    rows = (f"s{subject},{step},{value}" for (subject, step), value in np.ndenumerate(values))
    return "\n".join(["subject,time,lift", *rows]).encode()


@contextmanager
def run_background_job(address: str, access_code: str, table: bytes) -> Iterator[None]:
    """Keep DTW with a wide window running on `table`, restarting it whenever it ends."""
    (user := SimulatedUser(table)).connect(address, access_code)
    started, stopping = threading.Event(), threading.Event()

    def submit_jobs() -> None:
        for iteration in count():
            settings = {"method": "shape", "epsilon": 0, "window": 100 - iteration % 50}
            while "step" in (reply := user.client.request_view(user.uploads, settings=settings)):
                if reply["step"] == "Comparing curves":
                    started.set()
                if stopping.is_set():
                    user.client.request_view(user.uploads, cancelled=True)
                    return
            _get_fingerprints(reply)  # Raises if the job failed.

    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(submit_jobs)
        while not (started.wait(0.1) or future.done()):
            pass
        try:
            yield
        finally:
            stopping.set()
        future.result()
