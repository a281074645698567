"""Measures squad screening: threshold errors, agreement with published values, and speed.

python -m benchmarks.squad [directory with runners/, runners_*.csv and labelled_thresholds.json]
"""

import argparse
from pathlib import Path

import pandas as pd

from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.settings.schema import Settings
from tests.support.harness import open_file_analysis
from tests.support.ramp_simulation import RAMP_MODELS, simulate_ramp
from tests.support.screening_evaluation import (
    compute_threshold_errors,
    load_labeled_test,
    screen_breaths,
    screen_files,
)

# The detector was designed on lower seeds.
_SEEDS = range(1_000, 1_200)


def _measure_simulated_ramps() -> None:
    for model, noise in (*((model, 1) for model in RAMP_MODELS), ("lines", 2)):
        ramps = [simulate_ramp(model, seed, noise) for seed in _SEEDS]
        table, seconds = screen_breaths([ramp.breaths for ramp in ramps])
        flagged_count = (table["flags"].str.contains("leak|low|dead|stuck|gap")).sum()
        print(f"\n{model}, noise × {noise}: {seconds:.2f} s, {flagged_count} with a false fault")
        print(compute_threshold_errors(ramps, table).round(1))
    ramps = [simulate_ramp("lines", seed, has_thresholds=False) for seed in _SEEDS]
    table = screen_breaths([ramp.breaths for ramp in ramps])[0]
    print("\nwithout thresholds, %")
    print(100 * table[["vt1_status", "vt2_status"]].apply(lambda column: column.value_counts(True)))


def _measure_explained_variance(directory: Path) -> None:
    published = pd.read_csv(
        directory / "runners_vo2peak.csv", dtype={"test": str}, index_col="test"
    )
    for settings in ({}, {"scale": "subject"}, {"keep_all": True}):
        with open_file_analysis(
            [directory / "runners"], Settings.parse({"k": 3, **settings})
        ) as analysis:
            clustering = run_clustering(*analysis)
        peaks = published["tm_30"][clustering.member_names]
        r_squared = peaks.groupby(clustering.labels).transform("mean").var() / peaks.var()
        print(f"{settings or 'defaults'}: sizes {clustering.sizes}, R² of VO2peak {r_squared:.0%}")


def _compare_with_published(directory: Path) -> None:
    published = pd.read_csv(directory / "runners_vo2peak.csv")["tm_30"]
    files = [directory / "runners"], [directory / "runners_roster.csv"]
    raw, table = screen_files(*files, no_clean=True)[0], screen_files(*files)[0]
    print(f"\nuncleaned: at most {(raw['vo2peak_ml_kg_min'] - published).abs().max():.4f} apart")
    errors_pct = 100 * (table["vo2peak_ml_kg_min"] / published - 1).abs()
    print(f"cleaned: {(errors_pct <= 2).sum()} within 2%, at most {errors_pct.max():.1f}% apart")
    print(pd.crosstab(table["vt1_status"], table["vt2_status"]))
    print(table.loc[table["flags"] != "", ["subject", "flags"]].to_string())
    breaths, vt1_vo2, vt2_vo2 = load_labeled_test(directory)
    for title, variant in (
        ("as given", breaths),
        ("timed from its first breath", breaths.assign(t=breaths["t"] - breaths["t"].min())),
        ("without its warm-up", breaths[breaths["t"] >= 0]),
        ("without end-tidal gases", breaths.drop(columns=["PetO2", "PetCO2"])),
    ):
        row = screen_breaths([variant])[0].iloc[0]
        errors = row["vt1_ml_min"] / vt1_vo2 - 1, row["vt2_ml_min"] / vt2_vo2 - 1
        print("labelled test, {}: VT1 {:+.1%}, VT2 {:+.1%}".format(title, *errors))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", nargs="?", type=Path)
    data_directory = parser.parse_args().directory
    _measure_simulated_ramps()
    if data_directory:
        _compare_with_published(data_directory)
        _measure_explained_variance(data_directory)
