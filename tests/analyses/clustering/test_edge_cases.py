"""Cohorts on which an unmodified fit of the sparse model fails."""

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.metrics import adjusted_rand_score

from curvekin.algorithms.preprocessing.masking import sample_removal_mask
from curvekin.analyses import model_diagnostics as diagnostics
from curvekin.analyses.validation.result import ClusterStructure
from curvekin.cohort.diagnostics.preprocessing import ImplausibleValuesMasked
from tests.support.synthetic_data import get_true_labels, make_long_table, make_three_cluster_table

TRUE_LABELS = np.arange(54)[:, None] % 3


def make_incomplete_table(rng, missing_fraction=0.7, **variables):
    table = make_long_table(**variables)
    return table[
        ~sample_removal_mask(table["subject"].factorize()[0], missing_fraction, rng, in_runs=True)
    ]


def compute_true_ari(clustering):
    return adjusted_rand_score(get_true_labels(clustering.member_names), clustering.labels)


def test_dense_autocorrelated_observations_are_averaged(cluster_data):
    rng = np.random.default_rng(0)
    autocorrelated_noise = lfilter([0.4], [1, -0.99], rng.normal(size=(54, 3000)))
    clustering = cluster_data(
        make_incomplete_table(rng, hr=rng.normal(62 + 14 * TRUE_LABELS, 2) + autocorrelated_noise),
        k=3,
    )
    assert diagnostics.AveragedForModel(61) in clustering.diagnostics
    assert compute_true_ari(clustering) > 0.9
    for member in range(54):
        subject_mean = clustering.problem.cohort.split_by_subject("hr")[member].mean()
        assert clustering.model.compute_subject_bands(member)["hr"].mean == pytest.approx(
            subject_mean, abs=12
        )


def test_a_single_gross_outlier_changes_no_cluster(cluster_data):
    table = make_three_cluster_table().sample(frac=0.4, random_state=0).drop(columns="drift")
    table.iloc[5, 2] = 9999
    clustering = cluster_data(table)
    assert compute_true_ari(clustering) == 1
    assert diagnostics.OutliersRemoved(1, "lift") in clustering.diagnostics


@pytest.mark.parametrize("code", [0, -1, -999, 999])
def test_a_sentinel_value_is_masked_even_if_frequent(cluster_data, code):
    rng = np.random.default_rng(0)
    missing_mask = rng.random((54, 30)) < 0.6
    clustering = cluster_data(
        make_long_table(
            hr=np.where(missing_mask, code, rng.normal(60 + 9 * TRUE_LABELS, 2, missing_mask.shape))
        )
    )
    assert ImplausibleValuesMasked(missing_mask.sum(), "hr") in clustering.diagnostics
    assert compute_true_ari(clustering) == 1


def test_clusters_that_differ_only_in_variance_are_recovered_as_clear(run_validation):
    rng = np.random.default_rng(1)
    vitals = {
        name: rng.normal(rng.normal(size=(54, 1)), 2.0**TRUE_LABELS, (54, 60)) for name in "abcd"
    }
    clustering = run_validation(make_incomplete_table(rng, **vitals), basis=5)
    assert (compute_true_ari(clustering), clustering.structure) == (1, ClusterStructure.CLEAR)


def make_body_weight_table(rng):
    gains = rng.normal(8 * (TRUE_LABELS - 1), 0.8) * np.linspace(0, 1, 30)
    return make_long_table(kg=rng.normal(rng.normal(85, 15, (54, 1)) + gains, 0.3)).sample(
        frac=0.6, random_state=0
    )


def test_trend_clusters_are_recovered_despite_high_level_variance(run_validation):
    clustering = run_validation(make_body_weight_table(np.random.default_rng(0)))
    assert (compute_true_ari(clustering), clustering.structure) == (1, ClusterStructure.CLEAR)


@pytest.mark.parametrize("method", ["shape", "raw"])
def test_imputation_creates_no_spurious_structure(run_validation, method):
    rng = np.random.default_rng(0)
    table = make_incomplete_table(rng, value=rng.normal(rng.normal(size=(100, 1)), 1, (100, 30)))
    clustering = run_validation(table, method=method, use_filled=True, filler="cmfp")
    assert clustering.structure is ClusterStructure.NONE


def test_imputation_does_not_affect_method_selection(run_validation):
    table = make_three_cluster_table().sample(frac=0.4, random_state=0)
    clustering = run_validation(table, use_filled=True, filler="gp")
    assert (clustering.settings.method, compute_true_ari(clustering)) == ("sparse", 1)
    assert clustering.structure is ClusterStructure.CLEAR
