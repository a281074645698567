"""The `sparse` method, and its selection by `auto`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from curvekin.algorithms.sparse.simulation import LABELS, PAPER_SEPARATION, simulate_curves
from curvekin.analyses import diagnostics
from curvekin.analyses.clustering.input import build_clustering_input
from curvekin.analyses.clustering.method_selection import select_method
from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.methods.sparse import fit as sparse
from curvekin.analyses.preprocessing.pipeline import preprocess_cohort
from curvekin.analyses.validation.result import ClusterStructure
from curvekin.cohort.errors import InputError
from tests.support.synthetic_data import get_true_labels, make_long_table, make_three_cluster_table


def make_incomplete_table(missing_fraction=0.7, seed=0, **sizes):
    return make_three_cluster_table(**sizes).sample(frac=1 - missing_fraction, random_state=seed)


def simulate_paper_table(seed):
    return make_long_table(
        value=simulate_curves(PAPER_SEPARATION, 0.7, np.random.default_rng(seed))
    ).dropna()


def replace_times(table, times):
    return table.assign(time=np.resize(times, len(table)))


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        (make_three_cluster_table(), diagnostics.ShapeSelected),
        (make_incomplete_table(0.05), diagnostics.ShapeSelected),
        (
            make_three_cluster_table(length=200).query("time < 60 + index // 200 * 4"),
            diagnostics.ShapeSelected,
        ),
        (make_incomplete_table(0.5, length=60), diagnostics.SparseSelectedForMissingness),
        (make_incomplete_table(0.9), diagnostics.SparseSelectedForFewObservations),
        (
            replace_times(make_three_cluster_table(), np.arange(30) ** 2),
            diagnostics.SparseSelectedForSpacing,
        ),
    ],
    ids=["complete", "5% missing", "unequal lengths", "50% missing", "90% missing", "uneven"],
)
def test_auto_selects_the_method_by_the_data_and_reports_the_reason(make_analysis, table, reason):
    spec, context = make_analysis(table)
    preprocessed = preprocess_cohort(spec, context)
    method, [actual_reason] = select_method(
        preprocessed, build_clustering_input(preprocessed, spec), context
    )
    assert isinstance(actual_reason, reason)
    assert method == ("shape" if reason is diagnostics.ShapeSelected else "sparse")


@pytest.mark.parametrize("seed", range(4))
def test_the_papers_simulation_gives_its_three_clusters(run_validation, seed):
    clustering = run_validation(simulate_paper_table(seed))
    assert (clustering.settings.method, clustering.k, clustering.model.jump_k) == ("sparse", 3, 3)
    assert clustering.labels.tolist() == (2 - LABELS).tolist()
    assert clustering.structure is ClusterStructure.CLEAR


def test_a_single_population_is_reported_as_such(run_validation):
    rng = np.random.default_rng(0)
    table = make_long_table(value=rng.normal(rng.normal(size=(80, 1)), 1, (80, 30)))
    clustering = run_validation(table.sample(frac=0.3, random_state=0))
    assert (clustering.k, clustering.structure) == (2, ClusterStructure.NONE)
    assert diagnostics.SingleClusterFitsBest() in clustering.diagnostics


def test_changing_k_uses_only_the_cache(make_analysis):
    spec, context = make_analysis(make_incomplete_table())
    run_clustering(spec, context)
    for k in range(1, 9):
        changed_spec = replace(spec, settings=replace(spec.settings, k=k))
        assert run_clustering(changed_spec, replace(context, cached_only=True)).settings.k == k


def test_skipping_the_other_ks_changes_no_cluster(make_analysis):
    spec, context = make_analysis(make_incomplete_table(), k=4)
    single_k = run_clustering(spec, context, evaluate_all_k=False)
    assert list(single_k.model.bics) == [4]
    assert np.array_equal(single_k.memberships, run_clustering(spec, context).memberships)


def test_a_single_observation_a_missing_variable_and_an_unobserved_time_are_fitted(cluster_data):
    table = make_incomplete_table(0.5).query("time != 7")
    table = table[(table["subject"] != "s0") | ~table["subject"].duplicated()]
    table.loc[table["subject"] == "s1", "drift"] = np.nan
    clustering = cluster_data(table, method="sparse", k=3)
    assert clustering.excluded == {}
    assert clustering.labels[1:].tolist() == get_true_labels(clustering.member_names[1:])
    assert clustering.memberships.sum(axis=1) == pytest.approx(1)
    unobserved, observed = (
        clustering.model.compute_subject_bands(member)["drift"] for member in (1, 4)
    )
    assert unobserved.mean == pytest.approx(5, abs=0.5)
    assert (unobserved.high - unobserved.low).mean() > (observed.high - observed.low).mean()


def test_a_single_observation_per_subject_still_gives_clusters(cluster_data):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"subject": range(40), "time": rng.integers(9, size=40)})
    table["level"] = rng.normal(np.repeat([30, 10], 20))
    clustering = cluster_data(pd.concat([table, table[:1].assign(time=9, level=30)]), k=2)
    assert clustering.labels.tolist() == [0] * 20 + [1] * 20


@pytest.mark.parametrize("method", ["sparse", "filtering"])
def test_identical_subjects_and_a_pair_form_a_single_cluster(cluster_data, method):
    identical = cluster_data(make_long_table(value=np.tile(np.arange(12.0), (5, 1))), method=method)
    assert (identical.k, identical.diagnostics[0]) == (1, diagnostics.AllSubjectsIdentical())
    pair = cluster_data(make_three_cluster_table(2), method=method)
    assert (pair.k, pair.diagnostics[0]) == (1, diagnostics.OnlyTwoSubjects())


def test_a_subject_without_observations_is_excluded(cluster_data):
    table = make_three_cluster_table()
    table.loc[table["subject"] == "s2", ["lift", "drift"]] = np.nan
    assert cluster_data(table, method="sparse", k=3).excluded == {
        "s2": diagnostics.TooFewObservations()
    }


def test_units_and_the_origin_of_time_change_nothing(cluster_data):
    table = make_incomplete_table()
    other = table.assign(time=2000 + table["time"] / 4, drift=table["drift"] * 1000)
    assert cluster_data(other).memberships == pytest.approx(
        cluster_data(table).memberships, abs=1e-4
    )


def test_cluster_curves_are_in_original_units(cluster_data):
    clustering = cluster_data(make_incomplete_table(), k=3)
    bands = clustering.model.compute_cluster_bands(clustering)["lift"]
    for label, band in enumerate(bands):
        expected = 20 - 4 * label + 3 * np.sin(np.pi * band.times / 29 * (1 + label))
        assert band.mean == pytest.approx(expected, abs=0.4)
        assert (band.low < band.mean).all()


def test_a_skewed_variable_is_logged_and_its_curves_stay_positive(cluster_data):
    table = make_incomplete_table().assign(lift=lambda rows: np.exp(rows["lift"] / 2))
    clustering = cluster_data(table, k=3)
    assert diagnostics.LogTransformed(("lift",)) in clustering.diagnostics
    assert all(
        (clustering.model.compute_subject_bands(member)["lift"].low > 0).all()
        for member in range(36)
    )


def test_shape_only_ignores_level(cluster_data):
    table = make_incomplete_table(0.4)
    table["lift"] += 100 * (table["side"] == "left")
    clustering = cluster_data(table, k=3, scale="subject")
    assert adjusted_rand_score(get_true_labels(clustering.member_names), clustering.labels) == 1


def test_h_sets_the_dimensions_of_the_projection(cluster_data):
    shapes = [
        cluster_data(make_incomplete_table(), k=3, dimensions=h).model.solution.alphas.shape
        for h in (1, 2, 9)
    ]
    assert shapes == [(36, 1), (36, 2), (36, 2)]


def test_a_large_cohort_uses_a_sample_for_model_selection_only(cluster_data):
    count = sparse._MAX_SAMPLE_CURVES // 2 + 101
    clustering = cluster_data(make_incomplete_table(0.6, count=count, length=20), k=3, basis=7)
    assert diagnostics.SelectedOnSample(count - 101) in clustering.diagnostics
    assert clustering.labels.tolist() == get_true_labels(clustering.member_names)


def test_few_long_series_are_fitted(cluster_data):
    clustering = cluster_data(make_incomplete_table(0.3, count=20, length=3000), k=3)
    assert (clustering.settings.method, clustering.labels.tolist()) == (
        "sparse",
        get_true_labels(clustering.member_names),
    )


def test_too_many_coefficients_are_rejected(cluster_data):
    rng = np.random.default_rng(0)
    table = make_long_table(**{f"v{number}": rng.normal(size=(6, 8)) for number in range(8)})
    with pytest.raises(InputError) as raised:
        cluster_data(table, method="sparse", basis=20)
    assert raised.value.cause == diagnostics.TooManyCoefficients(8, 20, 120)


def test_every_splines_case_is_solved(cluster_data, reference_directory):
    cases = sorted((reference_directory / "reference" / "groups").glob("splines*_m*.csv"))
    assert cases
    for case in cases:
        truth = pd.read_csv(case.with_name(case.name.rpartition("_m")[0] + ".truth.csv"))
        clustering = cluster_data(case, method="sparse", k=3)
        expected = truth.set_index("subject")["label"][clustering.member_names]
        assert adjusted_rand_score(expected, clustering.labels) >= 0.98, case.name


@pytest.mark.parametrize(
    ("name", "attributes"),
    [
        ("icu_vitals_hourly", {"sepsis", "age", "gender"}),
        ("icu_vitals_irregular", {"died"}),
        ("bone_density", {"sex", "ethnic"}),
        ("cd4", set()),
        ("liver_labs", {"status", "futime", "trt", "sex"}),
    ],
)
def test_clinical_data_give_clusters_and_plausible_curves(
    cluster_data, reference_directory, name, attributes
):
    clustering = cluster_data(reference_directory / "longitudinal" / f"{name}.csv")
    cohort = clustering.problem.cohort
    assert set(cohort.attributes) == attributes
    assert clustering.k > 1
    assert clustering.sizes.min() >= 10
    assert not clustering.excluded
    for curves in (clustering.model.compute_subject_bands(member) for member in range(0, 300, 7)):
        for variable, band in curves.items():
            assert band.low.min() >= 0
            assert band.high.max() <= 1.1 * np.nanmax(cohort.get_values(variable))
