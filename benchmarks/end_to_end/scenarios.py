"""Simulated input for each use case, independent of all tests, examples and default tuning."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.cohort.datasets.squad import make_squad_cohort
from curvekin.reporting.export.tables import build_tidy_table


@dataclass(frozen=True)
class InputFiles:
    """The cohort to cluster, and a tenth as many new subjects to predict."""

    cohort: Path
    new_subjects: Path


@dataclass(frozen=True)
class Scenario:
    """One type of data, and what is measured on it in addition to automatic clustering.

    Views that recluster many times are opened only if `opens_resampling_views` is true.
    """

    subject_count: int
    simulate: Callable[[int, np.random.Generator], pd.DataFrame]
    comparison_method: str
    methods: tuple[str, ...] = ()
    pages: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    opens_resampling_views: bool = False

    def write_files(self, directory: Path, scale: int) -> InputFiles:
        """Write input files with `scale` times `subject_count` subjects into `directory`."""
        count = scale * self.subject_count
        files = InputFiles(directory / "cohort.csv", directory / "new.csv")
        table = self.simulate(count + count // 10, np.random.default_rng(4711)).round(3)
        is_new = pd.factorize(table["subject"])[0] >= count
        table[~is_new].to_csv(files.cohort, index=False)
        table[is_new].to_csv(files.new_subjects, index=False)
        return files


def _simulate_exercise_tests(count: int, rng: np.random.Generator) -> pd.DataFrame:
    return build_tidy_table(make_squad_cohort(count, seed=int(rng.integers(1_000, 10_000))))


def _simulate_vitals(count: int, rng: np.random.Generator) -> pd.DataFrame:
    subject_indices, time_indices = np.nonzero(rng.random((count, 60)) < 0.3)
    variables = {"hr": (72, 5), "spo2": (95, 0.6), "temp": (36.5, 0.15), "resp": (17, 1.2)}
    return _simulate_table(subject_indices, 300.0 * time_indices, variables, 0.4, rng)


def _simulate_visits(count: int, rng: np.random.Generator) -> pd.DataFrame:
    subject_indices = np.repeat(np.arange(count), rng.integers(2, 12, count))
    times = rng.choice(4_000, len(subject_indices)).astype(float)
    labs = {f"lab {letter}": (50, 6) for letter in "ABCDE"}
    outcomes = rng.choice(["alive", "dead"], count)
    return _simulate_table(subject_indices, times, labs, 0.4, rng).assign(
        outcome=outcomes[subject_indices]
    )


def _simulate_panel(count: int, rng: np.random.Generator) -> pd.DataFrame:
    subject_indices, years = np.indices((count, 15)).reshape(2, -1)
    measures = {f"measure {letter}": (100, 8) for letter in "ABCDEFG"}
    table = _simulate_table(subject_indices, 2010.0 + years, measures, 0.1, rng)
    table[list(measures)] *= rng.choice([1, 10], (len(table), 7), p=[0.98, 0.02])
    return table


def _simulate_curves(count: int, rng: np.random.Generator) -> pd.DataFrame:
    subject_indices, time_indices = np.indices((count, 100)).reshape(2, -1)
    return _simulate_table(subject_indices, 1.0 * time_indices, {"value": (0, 1)}, 0.3, rng)


def _simulate_table(
    subject_indices: IntArray,
    times: FloatArray,
    variables: dict[str, tuple[float, float]],
    noise_sd: float,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Simulate four clusters in a cosine basis. `variables` maps names to (level, scale)."""
    count = subject_indices.max() + 1
    labels, orders = rng.integers(4, size=count), np.arange(6)
    basis = np.cos(np.pi * np.outer((times - times.min()) / np.ptp(times), orders)) / (1 + orders)
    table = pd.DataFrame({"subject": np.char.add("s", subject_indices.astype(str)), "time": times})
    for name, (level, scale) in variables.items():
        coefficients = rng.normal(size=(4, 6))[labels] + rng.normal(0, 0.5, (count, 6))
        errors = rng.normal(0, noise_sd, len(subject_indices))
        curves = np.vecdot(basis, coefficients[subject_indices]) + errors
        table[name] = level + scale * curves
    return table


SCENARIOS = {
    "tests": Scenario(
        100,
        _simulate_exercise_tests,
        "robust",
        (),
        ("Data", "Subject", "Squad"),
        ("convert", "squad"),
    ),
    "vitals": Scenario(
        60,
        _simulate_vitals,
        "pace",
        ("pace", "filtering"),
        ("Gaps",),
        ("impute",),
        opens_resampling_views=True,
    ),
    "visits": Scenario(300, _simulate_visits, "pace", pages=("Subject",)),
    "panel": Scenario(40, _simulate_panel, "shape", ("consensus", "raw")),
    "curves": Scenario(1_000, _simulate_curves, "raw", pages=("Data", "Subject")),
}
