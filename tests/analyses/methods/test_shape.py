"""The `shape` method: Ward clustering of DTW distances between threshold points."""

import tracemalloc
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from dtaidistance import dtw as dtaidistance
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform
from scipy.stats import zscore
from sklearn.metrics import silhouette_samples

from curvekin.algorithms.dtw import MAX_SERIES
from curvekin.analyses import diagnostics
from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.methods.registry import METHODS
from curvekin.analyses.methods.shape import fit as shape
from curvekin.analyses.preprocessing.pipeline import preprocess_cohort
from curvekin.analyses.spec import Correction, CorrectionAction
from curvekin.analyses.validation.result import ClusterStructure
from curvekin.cohort.diagnostics.preprocessing import DuplicateTimesAveraged
from curvekin.cohort.errors import InputError
from curvekin.reporting.i18n.formatting import format_message
from tests.support.synthetic_data import get_true_labels, make_long_table, make_three_cluster_table


@pytest.fixture
def cluster_by_shape(cluster_data):
    return lambda *args, **settings: cluster_data(*args, method="shape", **settings)


@pytest.fixture
def matrices(monkeypatch):
    """List that records each computed DTW matrix."""
    computed, original = [], shape.compute_condensed_distances

    def compute_and_record(*args, **options):
        computed.append(original(*args, **options))
        return computed[-1]

    monkeypatch.setattr(shape, "compute_condensed_distances", compute_and_record)
    return computed


def get_error_cause(function, *args, **settings):
    with pytest.raises(InputError) as raised:
        function(*args, **settings)
    return raised.value.cause


@pytest.mark.parametrize(("scale", "axis"), [("pooled", None), ("subject", 1)])
def test_equals_the_method_assembled_from_other_libraries(cluster_by_shape, scale, axis):
    first, second = np.random.default_rng(0).normal(size=(2, 14, 20)).cumsum(axis=2)
    table = make_long_table(lift=first, drift=100 * second)
    clustering = cluster_by_shape(table, k=3, epsilon=0, window=20, scale=scale, keep_all=True)
    variable_distances = [
        dtaidistance.distance_matrix(zscore(values, axis), window=5) for values in (first, second)
    ]
    distances = np.mean(variable_distances, axis=0)
    assert clustering.model.tree.linkage[:, 2] == pytest.approx(
        linkage(squareform(distances), "ward")[:, 2]
    )
    assert clustering.silhouettes == pytest.approx(
        silhouette_samples(distances, clustering.labels, metric="precomputed")
    )


@pytest.mark.parametrize("points", ["default", "published"])
def test_default_settings_recover_three_clusters(run_validation, points):
    clustering = run_validation(make_three_cluster_table(), method="shape", points=points)
    assert clustering.labels.tolist() == get_true_labels(clustering.member_names)
    assert clustering.structure is ClusterStructure.CLEAR


def test_shape_only_ignores_level(cluster_by_shape):
    rise = np.linspace(0, 1, 10)
    table = make_long_table(size=[rise + 50, rise[::-1] + 50, rise, rise[::-1]])
    assert cluster_by_shape(table, k=2).labels.tolist() == [0, 0, 1, 1]
    assert cluster_by_shape(table, k=2, scale="subject").labels.tolist() == [0, 1, 0, 1]


def test_changing_k_or_removing_an_indicator_or_a_subject_reuses_cached_dtw(
    cluster_by_shape, matrices
):
    table = make_three_cluster_table()
    cluster_by_shape(table)
    assert len(matrices) == 2
    assert cluster_by_shape(table, k=7).k == 7
    assert cluster_by_shape(table, indicators=["drift"]).settings.indicators == ("drift",)
    assert len(cluster_by_shape(table, [Correction(CorrectionAction.EXCLUDE, "s1")]).members) == 35
    assert len(matrices) == 2


@pytest.mark.parametrize(
    "change",
    [
        {"epsilon": 0.9},
        {"window": 0},
        {"scale": "subject"},
        {"points": "published"},
        {"within": "side=left"},
    ],
)
def test_a_setting_that_affects_distances_invalidates_the_cache(cluster_by_shape, matrices, change):
    cluster_by_shape(make_three_cluster_table())
    cluster_by_shape(make_three_cluster_table(), **change)
    assert not np.array_equal(matrices[0], matrices[2])


def test_a_cancelled_run_caches_no_partial_result(make_analysis):
    spec, context = make_analysis(make_three_cluster_table(), method="shape")
    fractions = []

    def cancel_after_allowed_steps(_step, fraction):
        fractions.append(fraction)
        if len(fractions) > allowed:
            raise InterruptedError

    for allowed in range(20):  # noqa: B007
        fractions.clear()
        with suppress(InterruptedError):
            clustering = run_clustering(spec, replace(context, progress=cancel_after_allowed_steps))
            break
    assert allowed > 2
    assert clustering.labels.tolist() == get_true_labels(clustering.member_names)


def test_50_000_subjects_are_rejected_before_allocating(make_analysis):
    table = make_long_table(size=np.random.default_rng(0).integers(99, size=(50_000, 3)))
    spec, context = make_analysis(table, method="shape")
    preprocessed = preprocess_cohort(spec, context)
    tracemalloc.start()
    cause = get_error_cause(run_clustering, spec, context, preprocessed)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert cause == diagnostics.TooManySubjects(50_000, MAX_SERIES)
    assert peak < 100e6
    assert f"{MAX_SERIES:,}" in format_message(cause)
    assert any(method in format_message(cause) for method in METHODS.keys() - {"shape"})


def test_one_subject_is_too_few(cluster_by_shape):
    assert (
        get_error_cause(cluster_by_shape, make_three_cluster_table(1))
        == diagnostics.TooFewSubjects()
    )


def test_two_subjects_form_a_single_cluster_unless_k_is_two(cluster_by_shape):
    assert (
        diagnostics.OnlyTwoSubjects() in cluster_by_shape(make_three_cluster_table(2)).diagnostics
    )
    assert cluster_by_shape(make_three_cluster_table(2)).labels.tolist() == [0, 0]
    assert cluster_by_shape(make_three_cluster_table(2), k=2).labels.tolist() == [0, 1]


@pytest.mark.parametrize("scale", ["pooled", "subject"])
def test_identical_subjects_form_a_single_cluster(run_validation, cluster_by_shape, scale):
    table = make_long_table(size=[[1, 4, 2]] * 12)
    clustering = run_validation(table, method="shape", scale=scale)
    assert (clustering.k, clustering.structure) == (1, ClusterStructure.NONE)
    assert diagnostics.AllSubjectsIdentical() in clustering.diagnostics
    assert get_error_cause(
        cluster_by_shape, table, k=2, scale=scale
    ) == diagnostics.TooManyClusters(2, 1)


def test_one_shape_at_several_levels_is_not_split_on_rounding_error(cluster_by_shape):
    table = make_long_table(size=np.array([0.1, 0.7, 0.3, 1.9]) * np.arange(1, 13)[:, None] + 1 / 3)
    assert cluster_by_shape(table, scale="subject").k == 1


def test_k_above_the_number_of_subjects_names_the_limit(cluster_by_shape):
    assert get_error_cause(
        cluster_by_shape, make_three_cluster_table(5), k=6
    ) == diagnostics.TooManyClusters(6, 5)
    assert cluster_by_shape(make_three_cluster_table(5), k=5).sizes.tolist() == [1] * 5


def test_a_constant_series_stays_finite(cluster_by_shape):
    clustering = cluster_by_shape(
        make_long_table(size=[[0, 0, 0], [1, 2, 3], [1, 2, 4]]), scale="subject"
    )
    assert clustering.labels.tolist() == [1, 0, 0]
    assert np.isfinite(clustering.model.tree.linkage).all()


def test_duplicate_times_are_averaged_with_a_diagnostic(cluster_by_shape):
    table = make_long_table(size=[[1, 2, 3, 4, 5, 6], [6, 5, 4, 3, 2, 1]])
    clustering = cluster_by_shape(table.assign(time=[1, 2, 3, 4, 4, 10] * 2))
    assert clustering.problem.cohort.split_by_subject("size")[0].tolist() == [1, 2, 3, 4.5, 6]
    assert DuplicateTimesAveraged(2) in clustering.diagnostics


@pytest.mark.parametrize("times", [range(2), range(10, 14), range(28, 30), range(1, 29, 2)])
@pytest.mark.parametrize("masked_variables", [["lift"], ["lift", "drift"]])
def test_a_subject_with_missing_values_keeps_its_cluster(cluster_by_shape, times, masked_variables):
    table = make_three_cluster_table()
    table.loc[(table["subject"] == "s4") & table["time"].isin(times), masked_variables] = np.nan
    clustering = cluster_by_shape(table, k=3, keep_all=True)
    assert len(clustering.members) == 36
    assert clustering.labels.tolist() == get_true_labels(clustering.member_names)


def test_a_subject_without_one_variable_is_compared_on_the_rest(cluster_by_shape):
    table = make_three_cluster_table()
    table.loc[table["subject"] == "s4", "drift"] = np.nan
    clustering = cluster_by_shape(table)
    assert diagnostics.ComparedOnFewerVariables(1, ("s4",)) in clustering.diagnostics
    assert clustering.labels.tolist() == get_true_labels(clustering.member_names)
    assert cluster_by_shape(table, indicators=["drift"]).excluded == {
        "s4": diagnostics.TooFewObservations()
    }


def test_a_subject_with_a_single_observation_is_excluded(cluster_by_shape):
    table = make_three_cluster_table().query("subject != 's4' or time == 0")
    assert cluster_by_shape(table).excluded == {"s4": diagnostics.TooFewObservations()}


def test_an_isolated_subject_is_excluded_unless_included(cluster_by_shape):
    table = make_three_cluster_table()
    table.loc[table["subject"] == "s4", "lift"] += 40
    assert isinstance(cluster_by_shape(table).excluded["s4"], diagnostics.IsolatedSubject)
    assert (
        "s4" in cluster_by_shape(table, [Correction(CorrectionAction.INCLUDE, "s4")]).member_names
    )
    assert not cluster_by_shape(table, keep_all=True).excluded


def test_renaming_subjects_changes_no_cluster(cluster_by_shape):
    curves = np.random.default_rng(0).normal(size=(30, 25)).cumsum(axis=1)
    forward, backward = (
        cluster_by_shape(make_long_table(size=values), k=5) for values in (curves, curves[::-1])
    )
    assert forward.labels.tolist() == backward.labels[::-1].tolist()


def test_long_series_are_clustered_at_full_length(cluster_by_shape):
    clustering = cluster_by_shape(make_three_cluster_table(20, 3000))
    assert len(clustering.problem.grid.times) == 3000
    assert clustering.labels.tolist() == get_true_labels(clustering.member_names)


def test_real_runners_are_clustered_by_fitness(cluster_data, reference_directory):
    directory = reference_directory / "cpet"
    published = pd.read_csv(
        directory / "runners_vo2peak.csv", dtype={"test": str}, index_col="test"
    )
    clustering = cluster_data(directory / "runners", k=3)
    peaks = published["tm_30"][clustering.member_names]
    assert clustering.settings.method == "shape"
    assert len(clustering.members) + len(clustering.excluded) == 72
    assert "28" in clustering.excluded
    assert len(clustering.excluded) <= 6
    assert clustering.sizes.min() >= 5
    assert peaks.groupby(clustering.labels).transform("mean").var() / peaks.var() >= 0.55
