"""Counts the cluster-structure verdicts on simulated cohorts, with automatic settings."""

import argparse

from tests.support.level_simulation import (
    CLUSTERED_LEVELS,
    COHORT_DIMENSIONS,
    UNIMODAL_LEVELS,
    count_verdicts,
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="?", type=int, default=40)
    parser.add_argument("methods", nargs="*", default=list(COHORT_DIMENSIONS))
    args = parser.parse_args()
    seeds = range(2000, 2000 + args.seeds)
    cases = [(method, count) for method in args.methods for count in (60, 200)]
    print("Clear / weak / none\n")
    print("| Levels |", " | ".join(f"`{method}`, {count}" for method, count in cases), "|")
    print("| --- " * (len(cases) + 1) + "|")
    for name, levels in (UNIMODAL_LEVELS | CLUSTERED_LEVELS).items():
        counts_by_case = (count_verdicts(levels, count, method, seeds) for method, count in cases)
        cells = (
            f"{counts['clear']} / {counts['weak']} / {counts['none']}" for counts in counts_by_case
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
