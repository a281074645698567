"""Validation shared by all methods: verdict, descriptions, associations and cluster names."""

import numpy as np
import pytest

from curvekin.analyses.corrections import cluster_naming
from curvekin.analyses.methods.registry import METHODS
from curvekin.analyses.spec import Correction, CorrectionAction
from curvekin.analyses.validation.result import ClusterStructure, Separation
from curvekin.reporting.export.tables import build_assignment_table
from curvekin.reporting.text.associations import build_associations_table
from curvekin.reporting.text.profiles import describe_clusters
from curvekin.reporting.text.summary import format_cluster_names, format_headline
from tests.support.level_simulation import (
    CLUSTERED_LEVELS,
    UNIMODAL_LEVELS,
    count_verdicts,
    simulate_level_cohort,
)
from tests.support.synthetic_data import make_long_table, make_three_cluster_table


@pytest.mark.parametrize("method", METHODS)
def test_separated_clusters_are_clear_and_a_continuum_is_cut_into_tiers(run_validation, method):
    separated = run_validation(
        simulate_level_cohort(CLUSTERED_LEVELS["two groups"], 60, "shape", 0), method=method, k=2
    )
    assert separated.structure is ClusterStructure.CLEAR
    assert min(*separated.validation.stability, np.median(separated.validation.confidence)) > 0.95
    continuum = run_validation(
        simulate_level_cohort(UNIMODAL_LEVELS["Gaussian"], 60, "shape", 0), method=method, k=3
    )
    assert (continuum.structure, format_headline(continuum).split()[1]) == (
        ClusterStructure.NONE,
        "tiers",
    )
    assert continuum.validation.confidence.min() < 0.8


@pytest.mark.parametrize("method", ["shape", "sparse", "robust"])
def test_the_verdict_holds_with_every_setting_automatic(method):
    for levels in UNIMODAL_LEVELS["uniform"], UNIMODAL_LEVELS["exponential"]:
        assert count_verdicts(levels, 60, method, range(2)) == {"none": 2}
    assert count_verdicts(CLUSTERED_LEVELS["three, one small"], 60, method, range(2)) == {
        "clear": 2
    }


@pytest.mark.parametrize(("k", "separation"), [(1, Separation.ELSEWHERE), (4, Separation.SOME)])
def test_a_wrong_k_is_weak(run_validation, k, separation):
    clustering = run_validation(
        simulate_level_cohort(CLUSTERED_LEVELS["two groups"], 100, "shape", 0), k=k
    )
    assert (clustering.structure, clustering.validation.separation) == (
        ClusterStructure.WEAK,
        separation,
    )


def test_unstable_clusters_are_weak_despite_separation(run_validation):
    corners = np.array([[0, 0], [0, 9], [9, 0], [9, 9]])[np.arange(80) % 4].T[..., None]
    first, second = np.random.default_rng(0).normal(corners, 0.3, (2, 80, 5))
    clustering = run_validation(make_long_table(one=first, other=second), method="raw", k=2)
    assert (clustering.structure, clustering.validation.separation) == (
        ClusterStructure.WEAK,
        Separation.ALL,
    )


def test_an_intermediate_subject_is_borderline_and_a_central_one_typical(run_validation):
    levels = np.concatenate(([5], np.linspace(-2, 2, 21), np.linspace(8, 12, 21)))
    table = make_long_table(value=levels[:, None] + np.linspace(0, 1, 5))
    description = str(describe_clusters(run_validation(table, method="raw", k=2)))
    assert "Borderline: s0." in description
    assert "Most typical: s32" in description or "Most typical: s11" in description


@pytest.mark.parametrize(
    ("difference", "sentence"),
    [
        (10, "Heart rate is higher: 70.0\xa0bpm on average, against 60.0 in the rest."),
        (np.linspace(-6, 6, 40) + 0.1, "rises more: +12.0\xa0bpm from first reading to last"),
        (np.resize([3.1, -2.9, -2.9, 3.1], 40), "fluctuates more: an SD of 3.08\xa0bpm"),
        (20 * (np.arange(40) // 5 == 3), "The gap is widest at time 14–18."),
    ],
)
def test_a_description_gives_differences_in_original_units(run_validation, difference, sentence):
    heart_rates = 60 + np.arange(20)[:, None] % 2 * difference
    heart_rates = heart_rates + np.random.default_rng(0).normal(0, 0.005, (20, 40))
    table = make_long_table(hr=heart_rates).rename(columns={"hr": "hr (bpm)"})
    assert sentence in " ".join(describe_clusters(run_validation(table, method="raw", k=2))[0])


def test_attributes_get_effect_sizes_and_clustered_variables_none(run_validation):
    table = make_three_cluster_table()
    number = table["subject"].str[1:].astype(int)
    table = table.assign(sport=np.array(["run", "row", "ski"])[number % 3], age=20 + number)
    associations = build_associations_table(run_validation(table)).set_index(["attribute", "value"])
    assert set(associations.index.get_level_values(0)) == {"sport", "side", "age"}
    assert associations.loc["sport", "run"][
        ["group_1", "group_2", "effect_size", "reading"]
    ].tolist() == [
        "12 (100%)",
        "0 (0%)",
        1,
        "Strong link",
    ]
    assert associations.loc["age", ""][["group_1", "reading"]].tolist() == [
        "36.5 (28.2–44.8)",
        "Could be chance",
    ]


def test_a_name_applies_only_to_its_cluster(cluster_data):
    table = make_three_cluster_table()
    correction = Correction(
        CorrectionAction.NAME_CLUSTER,
        *cluster_naming.build_cluster_reference(cluster_data(table), 1),
        "=Steady",
    )
    clustering = cluster_data(table, [correction], method="sparse", k=3)
    assert format_cluster_names(clustering) == ["Group 1", "2. =Steady", "Group 3"]
    assignments = build_assignment_table(clustering, clustering.problem.cohort)
    assert set(assignments.loc[assignments["group_name"] != "", "group"]) == {2}
    assert format_cluster_names(cluster_data(table, [correction], k=2)) == ["Group 1", "Group 2"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("count", "k"), [(2, 2), (3, 3), (4, 1), (7, 6)])
def test_tiny_cohorts_are_validated_without_error(run_validation, method, count, k):
    clustering = run_validation(
        make_three_cluster_table(count, 8), method=method, k=k, keep_all=True
    )
    assert clustering.structure is not ClusterStructure.CLEAR
    assert len(describe_clusters(clustering)) == clustering.k
    assert np.isfinite(clustering.validation.confidence).all()
