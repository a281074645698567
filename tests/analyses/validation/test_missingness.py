"""Sensitivity of clusters to masked observations, and the feasibility study."""

from dataclasses import replace

import numpy as np
import pytest

from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.methods.registry import METHODS
from curvekin.analyses.methods.sparse.feasibility import run_feasibility_study
from curvekin.analyses.validation.missingness import (
    MaskingAgreement,
    cluster_with_masking,
    compute_masking_agreement,
    compute_missingness_sensitivity,
)
from tests.support.synthetic_data import make_three_cluster_table


@pytest.mark.parametrize("pattern", ["runs", "random"])
@pytest.mark.parametrize("method", sorted(METHODS.keys() - {"raw"}))
def test_clear_clusters_are_stable_under_light_masking(make_analysis, method, pattern):
    table = make_three_cluster_table(length=100)
    spec, context = make_analysis(table, method=method, k=3, missing=5, missing_pattern=pattern)
    complete = run_clustering(spec, context)
    masked = cluster_with_masking(complete, 5, context)
    assert not np.isnan(complete.problem.cohort.values).any()
    assert np.isnan(masked.unimputed.cohort.values).mean() == pytest.approx(0.05)
    assert compute_masking_agreement(complete, masked).stay >= 33


def test_sparse_is_stable_where_raw_is_infeasible(make_analysis):
    curves = {}
    for method in ("sparse", "raw"):
        spec, context = make_analysis(make_three_cluster_table(), method=method, k=3)
        curves[method] = compute_missingness_sensitivity(run_clustering(spec, context), context)
    assert curves["raw"][0] == curves["sparse"][50] == MaskingAgreement(36, 36, 0, 1.0)
    assert curves["raw"][10] is None


def test_the_study_reports_progress_and_feasibility(make_analysis):
    fractions = []
    context = replace(
        make_analysis("vitals")[1], progress=lambda _step, fraction: fractions.append(fraction)
    )
    study = run_feasibility_study("paper", 3, context)
    assert fractions == pytest.approx([0, 2 / 3, 1])
    assert [cell.ran for cell in study[10].values()] == [0, 0, 1, 1]
    assert study[70]["model"].accuracy == 1
