"""An untimed load test of a real server and its worker processes."""

import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.load_simulation import (
    SimulatedUser,
    make_noise_csv,
    run_background_job,
    start_shared_server,
)
from tests.support.synthetic_data import make_three_cluster_table

USER_COUNT = 30
SLIDER_VALUES = (3, 0.1), (2, 0.1)


def test_concurrent_users_get_the_same_responses_as_sequential_ones(tmp_path, instance):
    tables = (make_three_cluster_table(9 + seed % 4, 12, seed) for seed in range(USER_COUNT))
    users = [SimulatedUser(table.to_csv(index=False).encode()) for table in tables]
    for user in users:
        user.client = instance.open_tab()
        user.uploads = user.client.store_upload(user.table)
        for values in SLIDER_VALUES:
            user.move_sliders(*values)
    expected = [dict(user.responses) for user in users]
    pages = {min(variants) for responses in expected for variants in responses.values()}
    assert len(pages) == USER_COUNT * len(SLIDER_VALUES)
    barrier = threading.Barrier(USER_COUNT)

    def run_session(table):
        barrier.wait()
        (user := SimulatedUser(table)).connect(*server)
        for values in SLIDER_VALUES:
            user.move_sliders(*values)
        return user.responses

    with (
        start_shared_server(tmp_path) as server,
        run_background_job(*server, make_noise_csv(1000, 300)),
        ThreadPoolExecutor(USER_COUNT) as executor,
    ):
        assert list(executor.map(run_session, [user.table for user in users])) == expected
    assert (tmp_path / "log.txt").read_text() == ""
