"""Imputation of a cohort, and its use by the clustering methods."""

from dataclasses import replace

import numpy as np
import pytest

from curvekin.algorithms.containers import Observations
from curvekin.algorithms.imputation.base import ImputationOptions, ImputationResult, Imputer
from curvekin.analyses import diagnostics, partial_results
from curvekin.analyses.clustering.input import build_clustering_input
from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.context import CacheMissError
from curvekin.analyses.imputation import evaluation
from curvekin.analyses.imputation.dispatch import impute_observations
from curvekin.analyses.imputation.pipeline import impute_on_grid
from curvekin.analyses.imputation.registry import IMPUTERS, ImputerSpec
from curvekin.analyses.preprocessing.pipeline import preprocess_cohort
from curvekin.analyses.validation.missingness import cluster_with_masking
from curvekin.cohort.errors import InputError
from tests.support.synthetic_data import get_true_labels, make_long_table, make_three_cluster_table


@pytest.fixture
def make_input(make_analysis):
    def build(data, **settings):
        spec, context = make_analysis(data, **settings)
        return build_clustering_input(preprocess_cohort(spec, context), spec), context

    return build


def impute_zero(observations, _options):
    return ImputationResult("zero", np.zeros(observations.values.shape))


ZERO_IMPUTER = Imputer(impute_zero, lambda *_: 0.0, uses_original_units=True)


def test_one_registry_entry_makes_an_imputer_callable_and_a_candidate(monkeypatch):
    monkeypatch.setitem(IMPUTERS, "zero", ImputerSpec("Zero", f"{__name__}:ZERO_IMPUTER"))
    cells = np.random.default_rng(0).normal(size=(12, 10))
    cells[np.eye(12, 10, dtype=bool)] = np.nan
    observations = Observations.from_table(np.arange(10.0), cells)
    imputed = impute_observations(observations, "zero").values
    assert imputed == pytest.approx(np.nan_to_num(observations.values))
    result = impute_observations(observations, "auto", ImputationOptions(tree_count=5))
    assert "zero" in result.selection.errors


def test_absent_rows_are_imputed_and_marked(make_input):
    complete = make_three_cluster_table()
    observed_rows = complete.sample(frac=0.5, random_state=0).index
    cohort = impute_on_grid(*make_input(complete.loc[observed_rows], filler="gp")).cohort
    true_values = complete[["lift", "drift"]].to_numpy()
    assert (
        cohort.imputed_mask.all(axis=1).tolist() == (~complete.index.isin(observed_rows)).tolist()
    )
    assert cohort.values[observed_rows] == pytest.approx(true_values[observed_rows], abs=1e-12)
    assert np.sqrt(np.mean((cohort.values - true_values)[cohort.imputed_mask] ** 2)) < 0.15


def test_nothing_is_added_after_a_subject_drops_out(make_input):
    table = make_three_cluster_table().query(
        "time <= 12 + index // 30 / 2 and time != index // 30 % 5"
    )
    cohort = impute_on_grid(*make_input(table, filler="linear")).cohort
    assert cohort.compute_time_ranges()[1].tolist() == [12 + subject // 2 for subject in range(36)]
    assert cohort.imputed_mask[:, 0].sum() == 36


def test_draws_and_intervals_stay_in_the_plausible_range(make_input):
    rng = np.random.default_rng(0)
    table = make_long_table(spo2=99.9 - rng.gamma(2, 0.7, (20, 30))).sample(
        frac=0.6, random_state=0
    )
    result = impute_on_grid(*make_input(table, filler="pace"), draw_count=3).imputation
    assert np.nanmax(result.upper_bounds) == result.draws.max() == 100


def test_a_nonprobabilistic_imputer_rejects_draws(make_input):
    with pytest.raises(InputError) as raised:
        impute_on_grid(*make_input(make_three_cluster_table()[1:], filler="cmfp"), draw_count=2)
    assert raised.value.cause == diagnostics.DrawsUnsupported("cmfp")


def test_raw_runs_on_imputed_data_that_stay_marked(cluster_data):
    table = make_three_cluster_table().sample(frac=0.5, random_state=0)
    clustering = cluster_data(table, method="raw", k=3, use_filled=True, filler="gp")
    assert clustering.labels.tolist() == get_true_labels(clustering.member_names)
    assert clustering.problem.cohort.imputed_mask.mean() == 0.5
    assert diagnostics.MissingValuesImputed(0.5, "gp") in clustering.diagnostics


def test_masking_imputed_data_reimputes_without_the_masked_observations(make_analysis):
    table = make_three_cluster_table().sample(frac=0.5, random_state=0)
    spec, context = make_analysis(table, method="raw", k=3, use_filled=True, filler="linear")
    masked = cluster_with_masking(run_clustering(spec, context), 50, context)
    assert masked.problem.cohort.imputed_mask.mean() == pytest.approx(0.75, abs=0.02)


def test_shape_imputes_interior_values_and_preserves_curve_lengths(cluster_data):
    table = make_three_cluster_table().query(
        "not (subject == 's0' and (8 < time < 22 or time > 26))"
    )
    table.loc[table["subject"] == "s1", "drift"] = np.nan
    cohort = cluster_data(table, method="shape", k=3).problem.cohort
    assert cohort.imputed_mask.sum() == 2 * 13
    assert (cohort.count_observations("lift")[0], cohort.count_observations("drift")[1]) == (27, 0)
    # A straight line would miss the top of the arch by more than 1.
    assert cohort.get_values("lift")[14] == pytest.approx(
        make_three_cluster_table()["lift"][14], abs=0.4
    )


def test_a_masking_experiment_scores_the_masked_cells(make_input):
    experiment = evaluation.run_masking_experiment(
        *make_input(make_three_cluster_table(), filler="gp", missing=30)
    )
    assert experiment.removed_mask.mean() == pytest.approx(0.3)
    errors = (experiment.imputed.imputation.values - experiment.baseline.incomplete.values)[
        experiment.removed_mask[:, 0], 0
    ]
    assert experiment.errors.rmse[0] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert 0.85 < experiment.coverage.mean() <= 1


def test_scores_rank_gp_above_mean(make_input):
    problem, context = make_input(make_three_cluster_table())
    gp_score, mean_score = (
        evaluation.score_imputer(problem, method, 45, context) for method in ("gp", "mean")
    )
    assert (gp_score.rmse < mean_score.rmse / 5).all()
    assert gp_score.correlation_change[0] < mean_score.correlation_change[0]
    assert gp_score.cluster_agreement == 1
    study = evaluation.score_imputer_on_simulation("pace", 25, 2, context)
    assert study.rmse == pytest.approx(np.hypot(study.true_rmse, 3**0.5), rel=0.05)


def test_partial_results_advance_per_time_slice_without_recomputation(make_input, monkeypatch):
    monkeypatch.setattr(partial_results, "_TIME_SLICE_SECONDS", -1)
    context, computed = make_input(make_three_cluster_table())[1], []
    steps = {
        name: lambda context, name=name: context.get_or_compute(
            name, lambda: computed.append(name) or name
        )
        for name in "abc"
    }
    with pytest.raises(CacheMissError):
        partial_results.collect_partial_results(steps, "", replace(context, cached_only=True))
    assert [
        "".join(partial_results.collect_partial_results(steps, "", context)) for _ in range(3)
    ] == ["a", "ab", "abc"]
    assert computed == ["a", "b", "c"]
