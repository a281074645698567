"""Load test of one shared server on loopback.

Each simulated user uploads different data, and moves a slider after every pause, for `--minutes`.
One more keeps a long job running. Every response must equal that of a sequential replay on a second
server.
"""

import argparse
import random
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from curvekin.cohort.datasets.squad import make_squad_cohort
from curvekin.reporting.export.serialization import encode_csv
from curvekin.reporting.export.tables import build_tidy_table
from curvekin.server.jobs.memory_quota import measure_resident_bytes
from tests.support.load_simulation import (
    SimulatedUser,
    SliderValues,
    make_noise_csv,
    run_background_job,
    start_shared_server,
)

K_VALUES, EPSILONS = (2, 3, 4, 5), (0.1, 0.2, 0.3)
_EPSILON_PROBABILITY = 0.2


def replay_sequentially(
    table: bytes, slider_values: list[SliderValues], address: str, access_code: str
) -> object:
    """Return the responses that a single user gets for `slider_values`."""
    (user := SimulatedUser(table)).connect(address, access_code)
    for values in slider_values:
        user.move_sliders(*values)
    return user.responses


def _move_sliders_until(
    user: SimulatedUser, seed: int, deadline: float, pause: float
) -> dict[str, list[float]]:
    rng, seconds = random.Random(seed), defaultdict(list)
    k, epsilon = K_VALUES[0], EPSILONS[0]
    seconds["Upload"].append(user.move_sliders(k, epsilon))
    while time.monotonic() < deadline:
        time.sleep(rng.uniform(0.5, 1.5) * pause)
        if rng.random() < _EPSILON_PROBABILITY:
            slider, epsilon = "ε", rng.choice([value for value in EPSILONS if value != epsilon])
        else:
            slider, k = "K", rng.choice([value for value in K_VALUES if value != k])
        seconds[slider].append(user.move_sliders(k, epsilon))
    return seconds


def _wait_until_warm(server: psutil.Process) -> None:
    """Wait until the server is idle, since a new installation first compiles its kernels."""

    def get_cpu_seconds() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in (server, *server.children()))

    previous = -1.0
    while (current := get_cpu_seconds()) - previous > 0.05:
        previous = current
        time.sleep(1)


def _measure_latencies(
    users: list[SimulatedUser], address: str, access_code: str, minutes: float, pause: float
) -> None:
    [server] = psutil.Process().children()
    _wait_until_warm(server)
    with (
        run_background_job(address, access_code, make_noise_csv(2000, 500)),
        ThreadPoolExecutor(len(users)) as executor,
    ):
        list(executor.map(lambda user: user.connect(address, access_code), users))
        deadline = time.monotonic() + 60 * minutes
        futures = [
            executor.submit(_move_sliders_until, user, seed, deadline, pause)
            for seed, user in enumerate(users)
        ]
        memory = []
        while time.monotonic() < deadline:
            memory.append(measure_resident_bytes(server.pid) / 1e6)
            time.sleep(0.5)
        times = [future.result() for future in futures]
    print(
        "| Until the charts | Count | Median | 95th percentile | Slowest |\n" + "| --- " * 5 + "|"
    )
    for name in ("Upload", "K", "ε"):
        if seconds := [latency for session in times for latency in session[name]]:
            cells = (
                f"{percentile:.2f} s |" for percentile in np.percentile(seconds, [50, 95, 100])
            )
            print(f"| {name} | {len(seconds)} |", *cells)
    peaks = (f"{part.max():.0f}" for part in np.array_split(np.array(memory), 5))
    print(f"\nPeak memory with the workers, in each fifth of the run: {', '.join(peaks)} MB")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=30)
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--pause", type=float, default=3, help="mean seconds between moves")
    args = parser.parse_args()
    squads = (make_squad_cohort(20 + seed, seed=seed) for seed in range(args.visitors))
    users = [SimulatedUser(encode_csv(build_tidy_table(squad))) for squad in squads]
    with (
        tempfile.TemporaryDirectory() as load_directory,
        tempfile.TemporaryDirectory() as replay_directory,
    ):
        with start_shared_server(Path(load_directory)) as server:
            (first := SimulatedUser(users[0].table)).connect(*server)  # compiles the kernels
            first.move_sliders(K_VALUES[0], EPSILONS[0])
            _measure_latencies(users, *server, args.minutes, args.pause)
        with start_shared_server(Path(replay_directory)) as server:
            mismatch_count = sum(
                replay_sequentially(user.table, list(user.responses), *server) != user.responses
                for user in users
            )
        log = (Path(load_directory) / "log.txt").read_text()
    print(f"Users with a response that differs from the replay: {mismatch_count} of {len(users)}")
    print(f"The server's log: {log or 'empty'}")
    return bool(mismatch_count or log)


if __name__ == "__main__":
    sys.exit(main())
