"""Runs squad screening on files or breath tables, and scores its ventilatory thresholds."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from curvekin.analyses.loading.pipeline import load_cohort
from curvekin.analyses.screening.pipeline import run_screening
from curvekin.analyses.settings.schema import Settings
from curvekin.reporting.text.screening import build_squad_table
from tests.support.harness import open_file_analysis, time_call
from tests.support.ramp_simulation import SimulatedRamp


def screen_files(
    files: Sequence[Path], rosters: Sequence[Path] = (), **settings: object
) -> tuple[pd.DataFrame, float]:
    """Return the exported squad table and its CPU seconds, which exclude reading the files."""
    with open_file_analysis(files, Settings.parse(settings), rosters) as (spec, context):
        load_cohort(spec, context)
        return time_call(lambda: build_squad_table(run_screening(spec, context)))


def screen_breaths(breath_tables: Sequence[pd.DataFrame]) -> tuple[pd.DataFrame, float]:
    """Apply `screen_files` to one table per exercise test. The subjects are t0, t1 and so on."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "tests.csv"
        pd.concat(
            breaths.assign(subject=f"t{index}") for index, breaths in enumerate(breath_tables)
        ).to_csv(path, index=False)
        return screen_files([path])


def compute_threshold_errors(ramps: Sequence[SimulatedRamp], table: pd.DataFrame) -> pd.DataFrame:
    """Score VT1 and VT2 in the squad `table` against the true values of `ramps`, in percent.

    `error` is the mean absolute error, and `fixed` that of the best fixed fraction of peak VO2.
    """
    peaks, rows = np.array([ramp.peak_vo2 for ramp in ramps]), {}
    for name in ("vt1", "vt2"):
        true_vo2 = [getattr(ramp, f"{name}_vo2") for ramp in ramps]
        errors = 100 * (table[f"{name}_ml_min"] / true_vo2 - 1)
        fixed_errors = np.abs(np.linspace(0.4, 1, 121)[:, None] * peaks / true_vo2 - 1).mean(axis=1)
        rows[name] = {
            "error": errors.abs().mean(),
            "bias": errors.mean(),
            "fixed": 100 * fixed_errors.min(),
            "found": 100 * errors.notna().mean(),
            "agreed": 100 * (table[f"{name}_status"] == "agreed").mean(),
        }
    return pd.DataFrame(rows).T


def load_labeled_test(directory: Path) -> tuple[pd.DataFrame, float, float]:
    """Return the reference exercise test's breaths, and its labeled VT1 and VT2 in mL/min."""
    test = json.loads((directory / "labelled_thresholds.json").read_text())[0]
    breaths = pd.DataFrame(test["data"])[["t", "VE", "VO2", "VCO2", "PetO2", "PetCO2"]]
    return breaths, test["LT"], test["RCP"]
