"""Contract tests that every clustering method must pass."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from curvekin.analyses import diagnostics
from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.methods.registry import METHODS
from curvekin.analyses.settings.schema import SETTING_DECLARATIONS
from curvekin.analyses.spec import Correction, CorrectionAction
from curvekin.analyses.validation.result import ClusterStructure
from curvekin.cohort.errors import InputError
from curvekin.reporting.i18n.formatting import format_message
from tests.support.synthetic_data import get_true_labels, make_three_cluster_table

every_method = pytest.mark.parametrize("method", METHODS)


@every_method
def test_separated_clusters_are_recovered_and_numbered_by_decreasing_level(run_validation, method):
    clustering = run_validation(make_three_cluster_table(), method=method, k=3)
    assert clustering.labels.tolist() == get_true_labels(clustering.member_names)
    assert clustering.sizes.tolist() == [12, 12, 12]
    assert clustering.structure is not ClusterStructure.NONE
    assert clustering.silhouettes.shape == clustering.labels.shape
    assert (abs(clustering.silhouettes) <= 1).all()
    assert clustering.silhouette_by_k[3] == pytest.approx(clustering.silhouettes.mean())
    assert all(format_message(diagnostic) for diagnostic in clustering.diagnostics)


@every_method
def test_the_resolved_settings_reproduce_the_result(make_analysis, method):
    spec, context = make_analysis(make_three_cluster_table(), method=method)
    first = run_clustering(spec, context)
    assert (first.settings.method, first.settings.k) == (method, first.k)
    assert first.settings.indicators == ("lift", "drift")
    context.cache.clear()
    second = run_clustering(replace(spec, settings=first.settings), context)
    assert np.array_equal(second.labels, first.labels)


@every_method
def test_every_subject_has_a_cluster_or_an_exclusion_reason(cluster_data, method):
    table, correction = make_three_cluster_table(), Correction(CorrectionAction.EXCLUDE, "s3")
    clustering = cluster_data(table, [correction], method=method, k=3, within="side=left")
    assert sorted([*clustering.member_names, *clustering.excluded]) == sorted(set(table["subject"]))
    assert clustering.excluded["s3"] == diagnostics.ExcludedByUser()
    assert clustering.excluded["s0"] == diagnostics.OutsideSelection("side", "left")


@every_method
def test_the_order_of_rows_changes_nothing(cluster_data, method):
    table = make_three_cluster_table()
    first, *others = (
        cluster_data(rows, method=method, k=3)
        for rows in (table, table[::-1], table.sample(frac=1, random_state=0))
    )
    for other in others:
        assert other.member_names == first.member_names
        assert np.array_equal(other.labels, first.labels)
        assert other.silhouettes == pytest.approx(first.silhouettes)


@every_method
@pytest.mark.parametrize(("count", "k"), [(1, None), (6, 7)])
def test_more_clusters_than_subjects_raises_an_input_error(cluster_data, method, count, k):
    with pytest.raises(InputError) as raised:
        cluster_data(make_three_cluster_table(count), method=method, k=k)
    assert format_message(raised.value.cause)


@every_method
def test_a_result_is_available_from_the_cache_alone(make_analysis, method):
    spec, context = make_analysis(make_three_cluster_table(), method=method, k=3)
    first = run_clustering(spec, context)
    second = run_clustering(spec, replace(context, cached_only=True))
    assert np.array_equal(second.labels, first.labels)


def test_curves_that_all_have_one_mean_are_numbered_by_their_peak(cluster_data):
    table = make_three_cluster_table()
    table["lift"] -= table.groupby("subject")["lift"].transform("mean")
    clustering = cluster_data(table, k=3)
    peaks = table.groupby("subject")["lift"].max()[clustering.member_names].to_numpy()
    assert clustering.problem.levels == pytest.approx(peaks)


@every_method
def test_a_pickled_result_can_be_validated_and_describes_its_k(make_analysis, method):
    spec, context = make_analysis(make_three_cluster_table(), method=method, k=3, basis=4)
    clustering = pickle.loads(pickle.dumps(run_clustering(spec, context)))
    validation_input = clustering.model.build_validation_input(clustering)
    refit = pickle.loads(pickle.dumps(validation_input.refit))
    assert refit(validation_input.sample[:24], 0).shape == (36, 3)
    criteria = clustering.model.describe_k_selection(clustering).criteria
    assert {3 in criterion.scores for criterion in criteria} == {True}


@every_method
def test_the_registry_entry_names_only_declared_settings(method):
    spec = METHODS[method]
    assert (
        {*spec.setting_hints, *spec.deviations} <= set(spec.settings) <= set(SETTING_DECLARATIONS)
    )
