"""Measures the imputers' errors and interval coverage. Runs the named part, or else all.

CURVEKIN_TEST_DATA names the directory of reference data.
"""

import argparse
import json

import numpy as np
import pandas as pd
from scipy.stats import t as student
from sklearn.metrics import adjusted_rand_score

from curvekin.algorithms._typing import IntArray
from curvekin.algorithms.cluster.gaussian_mixture import compute_pace_scores, fit_gaussian_mixture
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.fpca.pace import PaceOptions, fit_pace
from curvekin.algorithms.imputation import evaluation
from curvekin.algorithms.imputation.base import ImputationOptions
from curvekin.algorithms.imputation.evaluation import compare_correlations
from curvekin.algorithms.preprocessing.masking import sample_removal_mask
from curvekin.analyses.imputation.dispatch import build_imputation_function, impute_observations
from curvekin.analyses.imputation.registry import IMPUTERS
from tests.support import reference_data


def print_table(rows: dict[object, dict[str, object]]) -> None:
    print(pd.DataFrame.from_dict(rows, orient="index").round(3).to_string(), end="\n\n", flush=True)


def compare_with_peers() -> None:
    """Print RMSE relative to the best other tool, or on simulated curves to the oracle GP."""
    for prefixes in (("growth", "weather"), ("matern",)):
        rows = {}
        for case in reference_data.list_imputation_cases(
            reference_data.get_data_directory(), *prefixes
        ):
            incomplete, truth, peer_errors = reference_data.load_imputation_case(
                reference_data.get_data_directory(), case
            )
            is_simulated = truth.variable_count > 1
            best_rmse = (
                peer_errors["rmse_truth"]["oracle_gp"]
                if is_simulated
                else peer_errors["rmse_noisy"].min()
            )
            trials = {
                method: evaluation.run_imputation_trial(
                    truth.select_variables([0]),
                    ~incomplete.observed_mask,
                    build_imputation_function(method),
                    ImputationOptions(),
                )
                for method in ("auto", *IMPUTERS)
            }
            rows[case] = {
                method: evaluation.compute_imputation_errors(
                    trial.imputation.values, truth.values[:, -1:], trial.removed_mask
                ).rmse[0]
                / best_rmse
                for method, trial in trials.items()
            }
            r_error = peer_errors["rmse_noisy"].filter(like="missforest").min()
            rows[case]["forest/R"] = trials["missforest"].errors.rmse[0] / r_error
            rows[case]["coverage"] = trials["auto"].coverage
        print_table({**rows, "mean": pd.DataFrame(rows).mean(axis=1).to_dict()})


def compare_with_linear(observations: Observations, mask_count: int) -> dict[str, object]:
    """Compare `auto` with `linear` on masks of 25%, alternately at random and in runs."""
    trials = {"auto": [], "linear": [], "pace": []}
    for seed in range(mask_count):
        removal_mask = evaluation.sample_removed_cells(
            observations, 0.25, 100 + seed, in_runs=seed % 2 == 1
        )
        for method, method_trials in trials.items():
            method_trials.append(
                evaluation.run_imputation_trial(
                    observations,
                    removal_mask,
                    build_imputation_function(method),
                    ImputationOptions(seed=seed),
                )
            )
    auto, linear = (
        np.sqrt(np.nanmean([trial.errors.rmse**2 for trial in trials[method]], axis=0))
        for method in ("auto", "linear")
    )
    selection_counts = pd.Series(
        [trial.imputation.method for trial in trials["auto"]]
    ).value_counts()
    return {
        "auto/linear": (auto / linear).mean(),
        "worst variable": (auto / linear).max(),
        "coverage": np.mean([trial.coverage for trial in trials["auto"]]),
        "pace's coverage": np.mean([trial.coverage for trial in trials["pace"]]),
        "chosen": ", ".join(f"{method} {count}" for method, count in selection_counts.items()),
    }


def measure_longitudinal_datasets() -> None:
    """Print the RMSE of `auto` relative to `linear`, on ten masks of each real data set."""
    directory = reference_data.get_data_directory()
    print_table(
        {
            name: compare_with_linear(reference_data.load_longitudinal(directory, name), 10)
            for name in reference_data.DATASET_VARIABLES
        }
    )


def measure_ucr_datasets() -> None:
    """Print the RMSE of `auto` relative to `linear`, on two masks of each UCR data set."""
    datasets = reference_data.load_ucr_datasets(reference_data.get_data_directory())
    print_table(
        {name: compare_with_linear(observations, 2) for name, (observations, _) in datasets.items()}
    )


def replicate_cmfp_study() -> None:
    """Print the RMSE in the CMFP paper's simulation study, averaged over ten replicates."""
    rows = {}
    for missing_rate in evaluation.PAPER_MISSING_RATES:
        for method in IMPUTERS:
            replicates = [
                evaluation.run_replicate(
                    evaluation.SimulationDesign(),
                    build_imputation_function(method),
                    missing_rate,
                    ImputationOptions(seed),
                )
                for seed in range(10)
            ]
            for target in ("noisy", "noise_free"):
                rmse = np.mean([getattr(replicate, target).rmse for replicate in replicates])
                rows.setdefault((target, method), {})[f"{missing_rate:.0%}"] = rmse
    print_table(dict(sorted(rows.items())))


def measure_correlation_changes() -> None:
    """Print the mean change in the correlations between weather stations' precipitation."""
    observations = reference_data.load_longitudinal(
        reference_data.get_data_directory(), "weather"
    ).select_variables([1])
    rows = {}
    for missing_rate in (0.05, 0.25, 0.55):
        incomplete = observations.mask_cells(
            evaluation.sample_removed_cells(observations, missing_rate, 0, in_runs=False)
        )
        rows[missing_rate] = {
            method: compare_correlations(
                observations, impute_observations(incomplete, method).values, 0
            ).mean_change
            for method in ("gp", "cmfp", "missforest", "pace", "linear")
        }
    print_table(rows)


def measure_rubin_coverage() -> None:
    """Print the coverage of Rubin's 95% interval for the final mean, in 200 small cohorts."""
    design = evaluation.SimulationDesign(subject_count=40, time_count=12, noise_variance=0.3)
    draw_count, rows = 10, {}
    for method in ("gp", "pace"):
        is_covered = []
        for seed in range(200):
            observations, _ = evaluation.simulate_observations(design, seed)
            incomplete = observations.mask_cells(
                evaluation.sample_removed_cells(observations, 0.6, seed, in_runs=True)
            )
            imputation = impute_observations(
                incomplete, method, ImputationOptions(seed, draw_count)
            )
            final_values = imputation.draws[:, observations.times == 1, 0]
            within = final_values.var(axis=1, ddof=1).mean() / design.subject_count
            between = final_values.mean(axis=1).var(ddof=1) * (1 + 1 / draw_count)
            degrees_of_freedom = min(
                (draw_count - 1) * (1 + within / between) ** 2, design.subject_count - 1
            )
            is_covered.append(
                abs(final_values.mean())
                < student.ppf(0.975, degrees_of_freedom) * np.sqrt(within + between)
            )
        rows[method] = {"coverage": np.mean(is_covered)}
    print_table(rows)


def compare_with_fdapace() -> None:
    """Print the largest relative differences from fdapace's fits."""
    rows = {}
    for name, fit in (("cd4", "cd4_log"), ("liver_labs", "pbc_logbili")):
        observations = reference_data.load_longitudinal(reference_data.get_data_directory(), name)
        model = fit_pace(observations.replace_values(np.log(observations.values)), PaceOptions())
        reference = json.loads(
            (reference_data.get_data_directory() / f"reference/pace/{fit}_default.json").read_text()
        )
        rows[fit] = {
            "mean %": 100 * np.abs(model.mean / reference["mu"] - 1).max(),
            "first eigenvalue %": 100 * abs(model.eigenvalues[0] / reference["lambda"][0] - 1),
            "noise %": 100 * abs(model.noise_variance / reference["sigma2"] - 1),
        }
    print_table(rows)


def measure_pace_clustering() -> None:
    """Print the mean adjusted Rand index of a mixture on PACE scores, at the true K."""

    def remove_observations(
        observations: Observations, labels: IntArray, missing_rate: float, seed: int
    ) -> tuple[Observations, IntArray]:
        removal_mask = sample_removal_mask(
            observations.subject_indices, missing_rate, np.random.default_rng(seed), in_runs=False
        )
        return observations.select_rows(~removal_mask), labels

    directory = reference_data.get_data_directory()
    patterns = ("growth*_m0", "growth*_m50", "growth*_m80", "close*_m70", "splines*_m?0")
    datasets = {
        pattern: reference_data.load_clustering_cases(directory, pattern) for pattern in patterns
    }
    for missing_rate in (0.5, 0.8):
        growth = datasets["growth*_m0"][0]
        datasets[f"growth, fresh {missing_rate}"] = [
            remove_observations(*growth, missing_rate, seed) for seed in range(100, 120)
        ]
        datasets[f"shapes {missing_rate}"] = [
            remove_observations(*dataset, missing_rate, 100)
            for dataset in reference_data.load_ucr_datasets(directory).values()
        ]
    rows = {}
    for name, cases in datasets.items():
        scores = []
        for observations, labels in cases:
            mixture = fit_gaussian_mixture(
                compute_pace_scores(observations).scores, labels.max() + 1, 0
            )
            scores.append(adjusted_rand_score(labels, mixture.memberships.argmax(axis=1)))
        rows[name] = {"cases": len(cases), "ARI": np.mean(scores)}
    print_table(rows)


_PARTS = {
    "peers": compare_with_peers,
    "masks": measure_longitudinal_datasets,
    "shapes": measure_ucr_datasets,
    "paper": replicate_cmfp_study,
    "survival": measure_correlation_changes,
    "draws": measure_rubin_coverage,
    "fdapace": compare_with_fdapace,
    "groups": measure_pace_clustering,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=_PARTS)
    requested = parser.parse_args().part
    for name, measure in _PARTS.items():
        if requested in (None, name):
            print(f"{name}: {measure.__doc__}")
            measure()
