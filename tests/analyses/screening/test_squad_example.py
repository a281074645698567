"""Clustering of the simulated squad example."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from curvekin.analyses import diagnostics
from curvekin.analyses.spec import Correction, CorrectionAction
from curvekin.analyses.validation.result import ClusterStructure
from curvekin.cohort.datasets.squad import make_squad_cohort
from curvekin.cohort.diagnostics.preprocessing import StuckChannel
from curvekin.cohort.vocabulary import PAPER_INDICATORS
from curvekin.reporting.export.tables import build_tidy_table

STUCK_HR_SUBJECT = "Runner 36"


def compute_discipline_ari(clustering):
    disciplines = clustering.problem.cohort.attributes["discipline"].to_numpy()[clustering.members]
    return adjusted_rand_score(disciplines, clustering.labels)


def test_default_settings_recover_the_three_disciplines(run_validation):
    clustering = run_validation("squad")
    assert (clustering.k, clustering.structure) == (3, ClusterStructure.CLEAR)
    assert compute_discipline_ari(clustering) == 1
    assert set(clustering.settings.indicators) == set(PAPER_INDICATORS) - {"mets"}
    assert diagnostics.MetsRedundantWithVo2() in clustering.diagnostics


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_disciplines_are_recovered_for_other_seeds(cluster_data, seed):
    assert (
        compute_discipline_ari(cluster_data(build_tidy_table(make_squad_cohort(seed=seed)), k=3))
        > 0.8
    )


def test_a_stuck_heart_rate_excludes_only_while_it_is_an_indicator(cluster_data):
    assert list(cluster_data("squad").excluded) == [STUCK_HR_SUBJECT]
    assert isinstance(cluster_data("squad").excluded[STUCK_HR_SUBJECT], StuckChannel)
    assert STUCK_HR_SUBJECT in cluster_data("squad", indicators=["vo2", "ve"]).member_names


def test_a_reincluded_runner_is_compared_without_the_faulty_channel(cluster_data):
    clustering = cluster_data("squad", [Correction(CorrectionAction.INCLUDE, STUCK_HR_SUBJECT)])
    assert np.isnan(clustering.problem.cohort.split_by_subject("hr")[-1]).all()
    assert diagnostics.ComparedOnFewerVariables(1, (STUCK_HR_SUBJECT,)) in clustering.diagnostics
    assert compute_discipline_ari(clustering) == 1
