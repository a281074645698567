"""The `consensus` method: spectral clustering of several averaged affinities."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from curvekin.analyses import diagnostics
from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.methods.registry import METHODS
from curvekin.analyses.validation.missingness import cluster_with_masking, compute_masking_agreement
from curvekin.cohort.errors import InputError
from tests.support.harness import score_clustering
from tests.support.shape_simulation import SHAPE_FAMILIES, simulate_shapes
from tests.support.synthetic_data import get_true_labels, make_long_table, make_three_cluster_table


def test_clusters_and_k_are_recovered_for_rhythms_of_any_phase_and_length(cluster_data):
    table, true_labels = simulate_shapes(
        SHAPE_FAMILIES["Three rhythms, at any phase"], (30, 30, 30), 0
    )
    clustering = cluster_data(make_long_table(value=table), method="consensus", scale="subject")
    assert clustering.k == 3
    assert score_clustering(true_labels, clustering) > 0.9
    assert clustering.model.support.shape == (5, 90)
    tree_labels = clustering.model.tree.cut(3)
    assert len(set(zip(tree_labels, clustering.labels, strict=True))) == 3


def test_clusters_that_differ_only_in_level_are_recovered(cluster_data):
    true_labels = np.arange(45) % 3
    values = np.random.default_rng(0).normal(-5 * true_labels[:, None], 1, (45, 40))
    clustering = cluster_data(make_long_table(value=values), method="consensus")
    assert clustering.labels.tolist() == true_labels.tolist()


def test_consensus_beats_every_peer_on_synthetic_control(cluster_data, reference_directory):
    path = reference_directory / "shapes" / "SyntheticControl.csv"
    clustering = cluster_data(path, method="consensus", scale="subject", k=6)
    peers = pd.read_csv(path.with_name("peers.csv"), index_col="set").loc[path.stem]
    assert (
        score_clustering(pd.factorize(clustering.problem.cohort.attributes["label"])[0], clustering)
        > peers.max()
    )


def test_missing_values_are_imputed_and_clusters_are_stable_under_masking(make_analysis):
    table = make_three_cluster_table()
    table.loc[(table["subject"] == "s0") | (table.index % 17 == 5), "drift"] = np.nan
    spec, context = make_analysis(table, method="consensus")
    clustering = run_clustering(spec, context)
    assert {diagnostics.MissingValuesImputed, diagnostics.ComparedOnFewerVariables} <= set(
        map(type, clustering.diagnostics)
    )
    assert clustering.labels.tolist() == get_true_labels(clustering.member_names)
    assert (
        compute_masking_agreement(clustering, cluster_with_masking(clustering, 30, context)).stay
        == 36
    )


def test_the_order_of_subjects_changes_nothing(cluster_data):
    table = simulate_shapes(SHAPE_FAMILIES["One, two or three peaks, anywhere"], (10, 10, 10), 0)[0]
    forward, backward = (
        cluster_data(make_long_table(value=rows), method="consensus", k=4)
        for rows in (table, table[::-1])
    )
    assert backward.labels[::-1].tolist() == forward.labels.tolist()
    assert backward.model.eigengaps == pytest.approx(forward.model.eigengaps)


def test_identical_curves_share_a_cluster(cluster_data):
    values = np.random.default_rng(0).normal(size=(3, 20))
    assert cluster_data(make_long_table(value=values[[0] * 6]), method="consensus").k == 1
    duplicates = make_long_table(value=values[[0, 1, 2, 0, 1, 0]])
    labels = cluster_data(duplicates, method="consensus", k=3).labels
    assert labels[[3, 4, 5]].tolist() == labels[[0, 1, 0]].tolist()
    with pytest.raises(InputError) as raised:
        cluster_data(duplicates, method="consensus", k=4)
    assert raised.value.cause == diagnostics.TooManyClusters(4, 3)


def test_too_many_subjects_are_rejected_before_computing_distances(make_analysis):
    limit = METHODS["consensus"].max_subjects
    values = np.random.default_rng(0).normal(size=(limit + 1, 3))
    spec, context = make_analysis(make_long_table(value=values), method="consensus")
    with pytest.raises(InputError) as raised:
        run_clustering(spec, replace(context, thread_executor=None))
    assert raised.value.cause == diagnostics.TooManySubjects(limit + 1, limit)
