"""Sample uploads and polling helpers for the server tests."""

import time
from pathlib import Path

from tests.support.synthetic_data import make_three_cluster_table

ROOT = Path(__file__).parents[2]
SUBJECT_NAME = "Zebedee"
CSV_CONTENT = make_three_cluster_table(9).replace("s0", SUBJECT_NAME).to_csv(index=False).encode()
OTHER_CSV_CONTENT = make_three_cluster_table(12, seed=1).to_csv(index=False).encode()
# The `blocking_method` fixture blocks jobs that have these settings.
BLOCKING_SETTINGS = {"method": "shape", "seed": 1}
TIMEOUT_SECONDS = 120


def wait_until(condition):
    """Poll `condition` until its result is truthy, and return that. Fail on timeout."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def start_blocking_job(tab, uploads, /, **overrides):
    """Request a view until its job is waiting inside the `blocking_method` fixture."""
    wait_until(
        lambda: (
            tab.request_view(uploads, **{"settings": BLOCKING_SETTINGS} | overrides).get("step")
            == "Blocked"
        )
    )


def has_clustering_result(page):
    """Return whether the reply text `page` has a dendrogram and no alert."""
    return "dendrogram" in page and '"alert"' not in page
