"""The `filtering` method: k-means on per-subject basis coefficients."""

import numpy as np
import pytest

from curvekin.analyses import diagnostics
from curvekin.cohort.errors import InputError
from tests.support.synthetic_data import get_true_labels, make_three_cluster_table


@pytest.mark.parametrize("basis_kind", ["bspline", "fourier", "wavelet"])
def test_each_basis_recovers_the_clusters_with_missing_values(cluster_data, basis_kind):
    table = make_three_cluster_table(length=60).sample(frac=0.8, random_state=0)
    clustering = cluster_data(table, method="filtering", basis_kind=basis_kind, k=3)
    assert clustering.labels.tolist() == get_true_labels(clustering.member_names)
    assert len(clustering.member_names) >= 35


def test_a_subject_with_a_rank_deficient_fit_is_excluded(cluster_data):
    table = make_three_cluster_table().query("subject != 's0' or time < 3")
    clustering = cluster_data(table, method="filtering", basis=6)
    assert clustering.excluded == {"s0": diagnostics.UnsolvableSubject(6)}


def test_extreme_extrapolation_is_reported(cluster_data):
    table = make_three_cluster_table().query("subject != 's0' or time < 4")
    table.loc[1, "lift"] += 3
    assert (
        diagnostics.ExtremeExtrapolation(1)
        in cluster_data(table, method="filtering", basis=4).diagnostics
    )


def test_mostly_missing_curves_are_rejected(cluster_data):
    table = make_three_cluster_table()
    table = table[np.arange(len(table)) % 11 == 0]
    with pytest.raises(InputError) as raised:
        cluster_data(table, method="filtering")
    assert raised.value.cause == diagnostics.TooFewSolvable(0, 36, 4)
