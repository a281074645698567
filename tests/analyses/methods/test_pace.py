"""The `pace` method, and its selection by `auto`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from curvekin.analyses import diagnostics
from tests.support.synthetic_data import make_long_table, make_three_cluster_table


def make_growth_table(noise):
    rng, late = np.random.default_rng(0), np.arange(80)[:, None] % 2
    timing = rng.normal(0.4 + 0.2 * late, 0.03) - np.linspace(0, 1, 30)
    curves = rng.normal(1, 0.08, (80, 1)) / (1 + np.exp(10 * timing))
    return make_long_table(size=rng.normal(curves, noise)).sample(frac=0.6, random_state=0)


def test_auto_selects_pace_only_for_nearly_noise_free_curves(cluster_data):
    precise = cluster_data(make_growth_table(0.004))
    assert (precise.settings.method, precise.k) == ("pace", 2)
    assert diagnostics.PaceSelected() in precise.diagnostics
    assert precise.labels.tolist() == [0, 1] * 40
    assert cluster_data(make_growth_table(0.04), k=2).settings.method == "sparse"


def test_fitted_curves_are_in_original_units(cluster_data):
    clustering = cluster_data(
        make_three_cluster_table().sample(frac=0.4, random_state=0), method="pace", k=3
    )
    for label, band in enumerate(clustering.model.compute_cluster_bands(clustering)["drift"]):
        assert band.mean == pytest.approx(5 + 4 * band.times / 29 * (label - 1), abs=0.5)
    subject_band = clustering.model.compute_subject_bands(2)["drift"]
    assert subject_band.mean == pytest.approx(5 + 4 * subject_band.times / 29, abs=0.8)
    assert (subject_band.low < subject_band.high).all()


def test_identical_subjects_form_a_single_cluster(cluster_data):
    clustering = cluster_data(
        make_long_table(value=np.tile(np.arange(12.0), (5, 1))), method="pace"
    )
    assert (clustering.k, clustering.diagnostics[0]) == (1, diagnostics.AllSubjectsIdentical())


@pytest.mark.parametrize(("missing", "min_score"), [(0, 0.85), (50, 0.82), (80, 0.40)])
def test_growth_clusters_match_sex(cluster_data, reference_directory, missing, min_score):
    directory = reference_directory / "reference" / "groups"
    true_labels = pd.read_csv(directory / "growth.truth.csv", index_col="subject")["label"]
    clusterings = [
        cluster_data(case, method="pace", k=2)
        for case in directory.glob(f"growth_r*_m{missing}.csv")
    ]
    assert (
        np.mean(
            [
                adjusted_rand_score(true_labels[clustering.member_names], clustering.labels)
                for clustering in clusterings
            ]
        )
        >= min_score
    )
