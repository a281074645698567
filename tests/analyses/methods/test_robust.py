"""The `robust` method: DTW clustering of Fast-MCD scores of panel data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from curvekin.analyses import diagnostics
from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.methods.robust.comparison import compare_with_classical
from curvekin.analyses.validation.missingness import cluster_with_masking, compute_masking_agreement
from curvekin.reporting.i18n.formatting import format_message
from tests.support.harness import score_clustering
from tests.support.panel_simulation import (
    add_cell_outliers,
    add_decimal_errors,
    add_row_outliers,
    simulate_factor_panel,
)
from tests.support.synthetic_data import make_long_table


def make_panel_table(values):
    return make_long_table(
        **{f"v{index}": matrix for index, matrix in enumerate(np.moveaxis(values, 2, 0))}
    )


def simulate_corrupted_panel(sizes=(8, 6, 4), corrupt=add_cell_outliers, seed=0):
    rng = np.random.default_rng(seed)
    values, true_labels = simulate_factor_panel(sizes, rng)
    return corrupt(values, 0.05, rng), true_labels


def make_variable_constant(values):
    values[:, :, 2] = 7
    values[3, 4, 2] = 70
    return values


def find_diagnostic(clustering, diagnostic_type):
    return next(
        (
            diagnostic
            for diagnostic in clustering.diagnostics
            if isinstance(diagnostic, diagnostic_type)
        ),
        None,
    )


def get_partition(clustering):
    return {
        frozenset(np.array(clustering.member_names)[clustering.labels == k])
        for k in range(clustering.k)
    }


@pytest.mark.parametrize("corrupt", [add_cell_outliers, add_row_outliers, add_decimal_errors])
def test_defaults_recover_a_minority_cluster_despite_gross_errors(cluster_data, corrupt):
    values, true_labels = simulate_corrupted_panel((15, 10, 5), corrupt)
    clustering = cluster_data(make_panel_table(values))
    assert find_diagnostic(clustering, diagnostics.RobustSelected) == diagnostics.RobustSelected(15)
    assert score_clustering(true_labels, clustering) == 1


def test_the_example_reports_outliers_and_the_reassignments_they_cause(cluster_data):
    clustering = cluster_data("panel")
    true_labels = pd.factorize(clustering.problem.cohort.attributes["simulated_as"])[0]
    assert score_clustering(true_labels, clustering) == 1
    assert find_diagnostic(clustering, diagnostics.CollinearVariablesDropped).variables == (
        "Natural growth",
    )
    outliers = clustering.model.outliers
    assert (outliers.values / outliers.expected)[0] == pytest.approx(3, rel=0.02)
    assert clustering.problem.cohort.imputed_mask.sum() == len(outliers.values)
    assert clustering.problem.cohort.get_values("Life expectancy").max() < 90
    comparison = compare_with_classical(clustering, clustering.model)
    assert comparison.adjusted_rand_index < 1
    assert (
        list(comparison.reassignments)
        == np.flatnonzero(comparison.labels != clustering.labels).tolist()
    )
    for member, reason in comparison.reassignments.items():
        outlier_indices = np.flatnonzero(outliers.subject_indices == member)
        assert reason == diagnostics.ReassignedBySubjectOutliers(
            len(outlier_indices), outliers.variables[outlier_indices[0]]
        )


@pytest.mark.parametrize(
    ("name", "dropped"), [("china_population", ("growth", "total")), ("gapminder", None)]
)
def test_real_panels_ignore_order_units_and_seed(cluster_data, reference_directory, name, dropped):
    table = pd.read_csv(reference_directory / "panels" / f"{name}.csv")
    first = cluster_data(table)
    assert (first.settings.method, first.excluded) == ("robust", {})
    assert (
        getattr(find_diagnostic(first, diagnostics.CollinearVariablesDropped), "variables", None)
        == dropped
    )
    variables = list(first.problem.indicators)
    changed = table.drop(columns=variables).assign(
        **{
            variable: table[variable] * 7.0 ** (index - 2) + index
            for index, variable in enumerate(variables[::-1])
        }
    )
    other = cluster_data(changed.sample(frac=1, random_state=0), seed=5)
    assert get_partition(other) == get_partition(first)
    assert other.model.robust.table == pytest.approx(first.model.robust.table)


def test_as_published_the_outliers_stay_in_the_scores(cluster_data):
    table = make_panel_table(simulate_corrupted_panel()[0])
    default, published = (
        cluster_data(table),
        cluster_data(table, outliers="published", keep_all=True),
    )
    assert find_diagnostic(published, diagnostics.OutliersKept).count == len(
        default.model.outliers.values
    )
    jumps = [
        abs(np.diff(clustering.model.robust.table)).max() for clustering in (default, published)
    ]
    assert jumps[1] > 4 * jumps[0]


@pytest.mark.parametrize(("fit", "axis"), [("time", 0), ("subject", 1)])
def test_a_fit_per_time_or_subject_centers_its_scores(cluster_data, fit, axis):
    values = simulate_factor_panel((5, 5), np.random.default_rng(0))[0][:, :10, :3]
    scores = cluster_data(make_panel_table(values), fit=fit, keep_all=True).model.classical.table
    assert scores.mean(axis=axis) == pytest.approx(0, abs=1e-9)


def test_shape_only_ignores_level(cluster_data):
    rng, true_labels = np.random.default_rng(0), np.arange(16) % 2
    trends = np.where(true_labels[:, None], np.arange(12.0), np.arange(12.0)[::-1])[:, :, None]
    values = trends + rng.normal(0, 50, (16, 1, 3)) + rng.normal(0, 0.5, (16, 12, 3))
    assert (
        score_clustering(true_labels, cluster_data(make_panel_table(values), scale="subject")) == 1
    )
    assert score_clustering(true_labels, cluster_data(make_panel_table(values), k=2)) < 0.3


@pytest.mark.parametrize(
    ("change", "settings", "diagnostic"),
    [
        (lambda values: values[:4], {"fit": "time"}, diagnostics.PooledAtSomeTimes(15)),
        (lambda values: values[:, :6], {"fit": "subject"}, diagnostics.PooledForSomeSubjects(18)),
        (lambda values: values[:3, :4], {}, diagnostics.TooFewForMcd(6)),
        (lambda values: values[:, :3], {}, diagnostics.TooShortForTrends(4)),
        (make_variable_constant, {}, diagnostics.ConstantVariablesDropped(("v2",))),
        (
            lambda values: values[:, :, [0, 1, 2, 0]],
            {},
            diagnostics.CollinearVariablesDropped(("v3",)),
        ),
        (lambda values: values[[0] * 9], {}, diagnostics.AllSubjectsIdentical()),
        (lambda values: 0 * values, {}, diagnostics.AllSubjectsIdentical()),
    ],
)
def test_degenerate_panels_run_with_a_diagnostic(cluster_data, change, settings, diagnostic):
    clustering = cluster_data(
        make_panel_table(change(simulate_corrupted_panel()[0])), method="robust", **settings
    )
    assert diagnostic in clustering.diagnostics
    assert format_message(diagnostic)
    assert np.isfinite(clustering.model.robust.table).all()


def test_a_subject_in_the_wrong_unit_is_excluded(cluster_data):
    values, true_labels = simulate_corrupted_panel()
    values[0] *= 1000
    clustering = cluster_data(make_panel_table(values))
    assert isinstance(clustering.excluded["s0"], diagnostics.IsolatedSubject)
    assert len(set(zip(true_labels[1:], clustering.labels, strict=True))) == clustering.k == 3


def test_missing_values_are_imputed_and_clusters_are_stable_under_masking(make_analysis):
    values, true_labels = simulate_corrupted_panel()
    values[0, :, 1] = values[1, 11:] = np.nan
    values[np.random.default_rng(0).random(values.shape) < 0.05] = np.nan
    spec, context = make_analysis(make_panel_table(values))
    clustering = run_clustering(spec, context)
    assert find_diagnostic(clustering, diagnostics.MissingValuesImputed)
    assert find_diagnostic(clustering, diagnostics.ComparedOnFewerVariables).subjects == ("s0",)
    assert score_clustering(true_labels, clustering) == 1
    assert (
        compute_masking_agreement(clustering, cluster_with_masking(clustering, 20, context)).stay
        >= 17
    )


@pytest.mark.parametrize("method", ["robust", "consensus"])
def test_changing_k_uses_only_the_cache(make_analysis, method):
    spec, context = make_analysis(make_panel_table(simulate_corrupted_panel()[0]), method=method)
    run_clustering(spec, context)
    changed_spec = replace(spec, settings=replace(spec.settings, k=18))
    assert (
        run_clustering(changed_spec, replace(context, cached_only=True)).sizes.tolist() == [1] * 18
    )


@pytest.mark.parametrize(("times", "variables"), [(4, 6), (10, 2), (10, 1)])
def test_auto_resists_gross_errors_in_small_panels(cluster_data, times, variables):
    rng, true_labels = np.random.default_rng(0), np.arange(36) % 3
    values = rng.normal(50 + 10 * true_labels[:, None, None], 1, (36, times, variables))
    errors = rng.random(values.shape) < 0.05
    # With half of a curve corrupted, the outliers are unidentifiable.
    values[errors & (errors.sum(axis=1, keepdims=True) < times / 2)] *= 10
    clustering = cluster_data(make_panel_table(values), k=3)
    assert clustering.settings.method == "robust"
    assert (clustering.labels == 2 - true_labels[clustering.members]).sum() >= 34
