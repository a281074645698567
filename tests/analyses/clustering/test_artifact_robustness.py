"""Data artifacts that must not produce a false verdict, description, association or name."""

import numpy as np
import pytest

from curvekin.analyses.corrections import cluster_naming
from curvekin.analyses.spec import Correction, CorrectionAction
from curvekin.analyses.validation.result import ClusterStructure
from curvekin.reporting.text.associations import build_associations_table
from curvekin.reporting.text.profiles import describe_clusters
from curvekin.reporting.text.summary import format_cluster_names
from curvekin.reporting.text.validation import summarize_validation
from tests.support.synthetic_data import make_long_table

_SECOND_HALF = np.arange(60)[:, None] >= 30


def make_unimodal_curves(count=60):
    rng = np.random.default_rng(0)
    levels, slopes = rng.normal(size=(2, count, 1))
    return levels + slopes * np.linspace(-0.4, 0.4, 20) + rng.normal(0, 0.2, (count, 20))


def add_spikes(curves):
    curves = curves.copy()
    curves[np.arange(7) * 8, 6 + np.arange(7)] += 30
    return curves


def get_subject_numbers(table):
    return table["subject"].str[1:].astype(int)


@pytest.mark.parametrize(
    ("corrupt", "method"),
    [
        (lambda curves: np.maximum(curves, -0.3), "sparse"),
        (lambda curves: np.round(0.4 * curves + 0.5), "robust"),
        (add_spikes, "shape"),
    ],
)
def test_censoring_rounding_and_isolated_spikes_create_no_clusters(run_validation, corrupt, method):
    clustering = run_validation(
        make_long_table(value=corrupt(make_unimodal_curves())), method=method
    )
    assert clustering.structure is ClusterStructure.NONE
    assert ("Only rounding" in summarize_validation(clustering).sentence) == (method != "sparse")


@pytest.mark.parametrize(
    "curves",
    [
        np.round(make_unimodal_curves() + 7 * _SECOND_HALF),
        np.maximum(make_unimodal_curves() + 12 * _SECOND_HALF, 5),
        make_unimodal_curves() + 60 * _SECOND_HALF * (np.arange(20) == 9),
    ],
)
def test_real_clusters_stay_clear_with_rounding_censoring_or_a_shared_spike(run_validation, curves):
    assert (
        run_validation(make_long_table(value=curves), method="shape", k=2).structure
        is ClusterStructure.CLEAR
    )


def test_constant_rounded_curves_do_not_displace_real_clusters(cluster_data):
    table = make_long_table(value=np.round(0.6 * (make_unimodal_curves() + 7 * _SECOND_HALF)))
    assert cluster_data(table, method="sparse", k=2).sizes.tolist() == [30, 30]


def test_separation_in_a_single_variable_is_detected(run_validation):
    first, second, third = make_unimodal_curves(180).reshape(3, 60, -1)
    table = make_long_table(one=first + 7 * _SECOND_HALF, two=second, three=third)
    assert run_validation(table, method="robust").structure is not ClusterStructure.NONE


def test_retests_of_one_athlete_count_once(run_validation):
    rng = np.random.default_rng(1)
    levels = np.repeat([0, 0.6, 1.0, 3.0, 3.3, 4.0], 10)[:, None]
    table = make_long_table(value=levels + rng.normal(0, 0.05, (60, 20)))
    table["club"] = np.where(get_subject_numbers(table) < 30, "north", "south")
    independent = run_validation(table, method="shape", k=2)
    linked = run_validation(
        table.assign(athlete="a" + (get_subject_numbers(table) // 10).astype(str)), k=2
    )
    assert (independent.structure, linked.structure) == (
        ClusterStructure.CLEAR,
        ClusterStructure.NONE,
    )
    assert set(build_associations_table(independent)["reading"]) == {"Strong link"}
    assert set(build_associations_table(linked)["reading"]) == {"Could be chance"}


def test_a_full_oscillation_is_not_described_as_a_trend(run_validation):
    wave = 8 * (_SECOND_HALF - 0.5) * np.sin(np.linspace(0, 2 * np.pi, 20))
    description = str(
        describe_clusters(run_validation(make_long_table(value=make_unimodal_curves() + wave), k=2))
    )
    assert "is higher at" in description
    assert "first reading to last" not in description


def test_flags_and_many_categories_are_tested_and_identifiers_are_not(run_validation):
    table = make_long_table(value=make_unimodal_curves() + 9 * _SECOND_HALF)
    table = table.assign(
        died=np.where(get_subject_numbers(table) < 30, "yes", ""),
        site="c" + (get_subject_numbers(table) % 15).astype(str),
        mrn=1000 + get_subject_numbers(table),
    )
    associations = build_associations_table(run_validation(table, k=2)).set_index(
        ["attribute", "value"]
    )
    assert set(associations.index.get_level_values(0)) == {"died", "site"}
    assert associations.loc["died", "(blank)"][["group_1", "effect_size"]].tolist() == [
        "30 (100%)",
        1,
    ]


def test_a_name_is_not_transferred_to_another_cluster_of_the_same_size(cluster_data):
    odd = np.arange(60)[:, None] % 2
    table = make_long_table(
        one=make_unimodal_curves() + 12 * _SECOND_HALF, other=make_unimodal_curves() + 12 * odd
    )
    reference = cluster_naming.build_cluster_reference(
        cluster_data(table, indicators=["one"], k=2), 0
    )
    corrections = [Correction(CorrectionAction.NAME_CLUSTER, *reference, "High")]
    assert (
        format_cluster_names(cluster_data(table, corrections, indicators=["one"], k=2))[0]
        == "1. High"
    )
    assert cluster_naming.get_custom_cluster_names(
        cluster_data(table, corrections, indicators=["other"], k=2)
    ) == ["", ""]
