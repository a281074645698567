"""Zongqi classification of three clusters of vital signs."""

import numpy as np
import pytest

from curvekin.analyses import diagnostics
from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.model_diagnostics import ZongqiPoorlySupported
from curvekin.analyses.preprocessing.pipeline import preprocess_cohort
from curvekin.analyses.profiles.zongqi import CriterionStatus, ZongqiCategory, ZongqiFeatureType
from curvekin.analyses.spec import EXAMPLE_SETTINGS
from curvekin.reporting.text.zongqi import describe_pattern_fit
from tests.support.synthetic_data import make_long_table, make_three_cluster_table

AFTERNOON = EXAMPLE_SETTINGS["vitals"]


def make_vitals_table(**levels_and_noises):
    rng, labels = np.random.default_rng(0), np.arange(30) % len(levels_and_noises["hr"][0])
    return make_long_table(
        **{
            name: rng.normal(
                np.take(levels, labels)[:, None], np.take(noises, labels)[:, None], (30, 40)
            )
            for name, (levels, noises) in levels_and_noises.items()
        }
    )


def test_the_example_is_preprocessed_as_in_the_paper_and_classified_correctly(make_analysis):
    spec, context = make_analysis("vitals", **AFTERNOON)
    preprocessed = preprocess_cohort(spec, context)
    clustering = run_clustering(spec, context)
    assert (len(preprocessed.cohort.subjects), len(clustering.members)) == (58, 52)
    assert len(clustering.problem.grid.times) == 60
    assert preprocessed.missing_fraction == pytest.approx(0.7, abs=0.01)
    assert (clustering.settings.method, clustering.model.jump_k) == ("sparse", 3)
    assert diagnostics.PerClusterCovariance() in clustering.diagnostics
    simulated = preprocessed.cohort.attributes["simulated_as"][clustering.members]
    assert [
        clustering.zongqi.categories[label] for label in clustering.labels
    ] == simulated.tolist()
    assert clustering.zongqi.statuses.count(CriterionStatus.MET) >= 12
    assert CriterionStatus.CONTRADICTED not in clustering.zongqi.statuses


def test_contradicted_criteria_are_reported(cluster_data):
    table = make_vitals_table(
        hr=((60, 68, 90), (1, 2, 4)), temp=((36.2, 36.5, 37.5), (0.1, 0.1, 0.3))
    )
    classification = cluster_data(table, zongqi=True, k=3).zongqi
    assert classification.categories == (
        ZongqiCategory.DEFICIENT,
        ZongqiCategory.AVERAGE,
        ZongqiCategory.SUFFICIENT,
    )
    [contradicted] = [
        criterion
        for criterion in classification.criteria
        if CriterionStatus.CONTRADICTED in criterion.statuses.values()
    ]
    assert (contradicted.variable, contradicted.feature_type) == ("temp", ZongqiFeatureType.LEVEL)
    assert contradicted.values[ZongqiCategory.DEFICIENT] == pytest.approx(37.5, abs=0.05)
    assert classification.missing_signs == ("spo2", "resp")
    assert "6 of 7" in describe_pattern_fit(classification)


def test_k_is_forced_to_three_and_the_preferred_k_is_reported(cluster_data):
    clustering = cluster_data(make_vitals_table(hr=((60, 90), (1, 1))), zongqi=True)
    assert clustering.k == 3
    assert diagnostics.ZongqiOverridesK(2) in clustering.diagnostics
    assert isinstance(clustering.zongqi.diagnostic, ZongqiPoorlySupported)
    assert clustering.zongqi.diagnostic in clustering.diagnostics


def test_classification_requires_the_setting_three_clusters_and_vitals(cluster_data):
    table = make_vitals_table(hr=((60, 68, 90), (1, 2, 4)))
    assert cluster_data(table, k=3).zongqi is None
    for clustering, diagnostic in (
        (cluster_data(table, zongqi=True, k=2), diagnostics.ZongqiNeedsThreeClusters()),
        (
            cluster_data(make_three_cluster_table(), zongqi=True, k=3),
            diagnostics.ZongqiNeedsVitals(),
        ),
    ):
        assert clustering.zongqi is None
        assert diagnostic in clustering.diagnostics
