"""Prediction agrees with each method's fit, and is independent across new subjects."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from curvekin.analyses.methods.registry import METHODS
from curvekin.analyses.prediction import diagnostics
from curvekin.analyses.prediction import pipeline as prediction
from curvekin.analyses.prediction.pipeline import PredictionStatus
from tests.support.prediction_evaluation import (
    FOLD_COUNT,
    NOVELTY_TRANSFORMS,
    FittedClusterer,
    apply_unit_error,
    cross_validate,
    get_case_loaders,
    simulate_case,
)
from tests.support.synthetic_data import make_three_cluster_table

DENSE, INCOMPLETE = simulate_case(48), simulate_case(48, missing_fraction=0.4)


@pytest.fixture
def fit_clusterer():
    with ThreadPoolExecutor(2) as pool:
        yield lambda table, **settings: FittedClusterer(table, pool, k=3, **settings)


@pytest.mark.parametrize("method", METHODS)
def test_members_and_held_out_subjects_are_assigned_and_novel_ones_are_not(method):
    rates = cross_validate(simulate_case(80), method, folds=[0])
    assert rates["copy nearest"] == 1
    assert rates["copy assigned"] >= 0.98
    assert rates["correct"] >= 0.95
    assert rates["novel"] + rates["unassigned"] <= 0.05
    assert [rates[name] for name in NOVELTY_TRANSFORMS] == [1, 1, 1]


@pytest.mark.parametrize(
    ("name", "method"), [("runners", "shape"), ("liver", "sparse"), ("gapminder", "robust")]
)
def test_cross_validated_accuracy_on_real_cohorts(reference_directory, name, method):
    """One fold has few subjects, so the bounds are binomial quantiles."""
    case = get_case_loaders(reference_directory)[name]()
    rates, holdout_count = (
        cross_validate(case, method, folds=[0]),
        case.table["subject"].nunique() // FOLD_COUNT,
    )
    assert rates["copy assigned"] >= 0.96
    assert rates["correct"] >= binom.ppf(0.002, holdout_count, rates["refit"]) / holdout_count
    assert (
        rates["novel"] + rates["unassigned"] <= binom.ppf(0.95, holdout_count, 0.05) / holdout_count
    )
    assert (rates["far level"], rates["wrong unit"]) == (1, 1)


@pytest.mark.parametrize("method", METHODS)
def test_a_prediction_is_independent_of_other_new_subjects(fit_clusterer, monkeypatch, method):
    case = DENSE if method == "raw" else INCOMPLETE
    is_new = case.table["subject"].isin(["s0", "s1", "s2", "s3"])
    clusterer, new = (
        fit_clusterer(case.table[~is_new], method=method, filler="linear"),
        case.table[is_new],
    )
    single = clusterer.predict(new[new["subject"] == "s1"]).predictions[0]
    outliers = apply_unit_error(case, new).assign(subject="a" + new["subject"], lift=1e4)
    monkeypatch.setattr(prediction, "_BATCH_SIZE", 3)
    batched = {
        result.subject: result
        for result in clusterer.predict(pd.concat([outliers, new[::-1]])).predictions
    }
    assert single.status is batched["s1"].status is PredictionStatus.ASSIGNED
    assert batched["s1"].probabilities == pytest.approx(single.probabilities, abs=1e-9)
    assert batched["s1"].novelty_score == pytest.approx(single.novelty_score)
    assert batched["as1"].diagnostics[0] == diagnostics.LevelFarAbove("lift")


@pytest.mark.parametrize("scale", ["pooled", "subject"])
@pytest.mark.parametrize("method", ["sparse", "pace"])
def test_a_copy_of_a_member_gets_its_fitted_memberships(fit_clusterer, method, scale):
    rng, table = np.random.default_rng(0), make_three_cluster_table(45).drop(columns="drift")
    table["lift"] = np.exp((table["lift"] + rng.normal(0, 1.5, len(table))) / 5)
    table = table[rng.random(len(table)) < (0.12 if scale == "pooled" else 0.4)]
    clusterer = fit_clusterer(table, method=method, scale=scale)
    copies = np.array([result.probabilities for result in clusterer.predict(table).predictions])
    assert clusterer.clustering.memberships.max(axis=1).min() < 0.99
    assert copies == pytest.approx(clusterer.clustering.memberships, abs=0.01)


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "shape", "scale": "subject", "window": 0},
        {"method": "robust", "fit": "time"},
        {"method": "robust", "fit": "subject", "outliers": "published"},
        {"method": "filtering", "basis_kind": "fourier", "scale": "subject"},
        {"method": "raw", "use_filled": True, "filler": "linear"},
    ],
    ids=str,
)
def test_a_copy_keeps_its_cluster_under_other_settings(fit_clusterer, settings):
    table = simulate_case(15, missing_fraction=0.2 * settings.get("use_filled", 0)).table
    clusterer = fit_clusterer(table, **settings)
    copies = {
        result.subject: result.ranked_clusters[0] for result in clusterer.predict(table).predictions
    }
    assert clusterer.labels.items() <= copies.items()


def test_each_atypical_prediction_has_a_diagnostic(fit_clusterer):
    clusterer, subject_table = (
        fit_clusterer(DENSE.table, method="raw"),
        DENSE.table.query("subject == 's2'"),
    )
    variants = {
        "backwards": subject_table.assign(drift=subject_table["drift"].to_numpy()[::-1]),
        "late": subject_table.assign(time=subject_table["time"] + 100),
        "low": subject_table.assign(lift=subject_table["lift"] - 30),
        "no drift": subject_table.assign(drift=np.nan),
        "scrap": subject_table.head(3),
        "spiked": subject_table.assign(
            lift=subject_table["lift"].mask(subject_table["time"] == 3, 900)
        ),
    }
    result = clusterer.predict(
        pd.concat(table.assign(subject=name) for name, table in variants.items())
    )
    assert [
        (subject_result.status, *subject_result.diagnostics)
        for subject_result in result.predictions
    ] == [
        (PredictionStatus.NOVEL, diagnostics.AtypicalShape("drift")),
        (PredictionStatus.UNASSIGNED, diagnostics.OutsideTimeRange()),
        (PredictionStatus.NOVEL, diagnostics.LevelFarBelow("lift")),
        (PredictionStatus.UNASSIGNED, diagnostics.RequiredVariablesMissing(("drift",))),
        (PredictionStatus.UNASSIGNED, diagnostics.CurveTooShort()),
        (PredictionStatus.ASSIGNED, diagnostics.AtypicalForCluster("lift")),
    ]


@pytest.mark.parametrize("method", ["shape", "sparse", "robust"])
def test_a_variable_may_be_missing_if_a_member_lacked_it_too(fit_clusterer, method):
    table = DENSE.table.assign(drift=DENSE.table["drift"].mask(DENSE.table["subject"] == "s0"))
    clusterer = fit_clusterer(table, method=method)
    [result] = clusterer.predict(table.query("subject == 's1'").drop(columns="drift")).predictions
    assert (result.cluster, result.diagnostics) == (
        clusterer.labels["s1"],
        (diagnostics.PredictedWithoutVariables(("drift",)),),
    )
