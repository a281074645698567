"""`CurveClusterer` and `CurveImputer` against scikit-learn's estimator contract."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import curvekin
from curvekin.estimators import CurveClusterer, CurveImputer
from tests.support.synthetic_data import make_three_cluster_table

TRUE_LABELS = np.arange(24) % 3


def make_curves(seed=0, missing_fraction=0.0):
    values = make_three_cluster_table(24, 16, seed)[["lift", "drift"]].to_numpy()
    is_missing = np.random.default_rng(seed).random(values.shape) < missing_fraction
    return np.where(is_missing, np.nan, values).reshape(24, 16, 2)


# Every check applies. scikit-learn skips its array API check unless SCIPY_ARRAY_API is set.
@parametrize_with_checks([CurveClusterer(), CurveImputer()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("variables", [0, slice(None)], ids=["2-D", "3-D"])
@pytest.mark.parametrize("missing_fraction", [0, 0.4])
def test_a_cloned_pipeline_fits_and_predicts_in_row_order(variables, missing_fraction):
    training, new = (make_curves(seed, missing_fraction)[..., variables] for seed in (0, 1))
    pipeline = clone(make_pipeline(CurveImputer("gp"), CurveClusterer(3)))
    assert pipeline.fit_predict(training).tolist() == TRUE_LABELS.tolist()
    assert pipeline.predict_proba(new[::-1]).argmax(axis=1).tolist() == TRUE_LABELS[::-1].tolist()


def test_rows_without_values_are_labeled_minus_one():
    curves, expected = make_curves(missing_fraction=0.5), TRUE_LABELS.copy()
    curves[11], expected[11] = np.nan, -1
    clusterer = CurveClusterer(3).fit(curves)
    assert clusterer.labels_.tolist() == clusterer.predict(curves).tolist() == expected.tolist()
    assert np.isnan(clusterer.predict_proba(curves[11:12])).all()
    assert clusterer.predict(curves[:1] + 1000).tolist() == [-1]


def test_the_estimator_agrees_with_cluster_cohort():
    table = make_three_cluster_table(24, 16)
    groups = curvekin.cluster_cohort(table, k=5, scale="subject").to_frame()["group"]
    labels = CurveClusterer(5, method_params={"scale": "subject"}).fit_predict(make_curves())
    assert adjusted_rand_score(groups.fillna(0), labels) == 1


@pytest.mark.parametrize("method", ["gp", "linear"])
def test_transform_completes_each_new_row_independently(method):
    imputer = CurveImputer(method).fit(make_curves(0, 0.3))
    truth, incomplete = make_curves(1), make_curves(1, 0.3)
    completed, is_observed = imputer.transform(incomplete), ~np.isnan(incomplete)
    assert np.array_equal(completed[is_observed], truth[is_observed])
    assert np.sqrt(np.mean((completed - truth)[~is_observed] ** 2)) < 1
    assert np.allclose(imputer.transform(incomplete[3:4]), completed[3:4])
    assert np.isfinite(imputer.transform(np.full((1, 16, 2), np.nan))).all()


@pytest.mark.parametrize(
    ("estimator", "error", "expected"),
    [
        (CurveClusterer(0), ValueError, "from 1 to 20"),
        (CurveClusterer(method_params={"scael": "subject"}), TypeError, "Did you mean 'scale'"),
        (CurveImputer("absent"), ValueError, "Choices: gp"),
        (CurveImputer(times=[0, 1]), ValueError, "times must be 16 finite"),
    ],
)
def test_invalid_parameters_raise_at_fit(estimator, error, expected):
    with pytest.raises(error, match=expected):
        estimator.fit(make_curves())


def test_transform_rejects_another_number_of_variables():
    with pytest.raises(ValueError, match="must have 2 variables, got 1"):
        CurveImputer("mean").fit(make_curves()).transform(make_curves()[..., 0])


@pytest.mark.parametrize(
    "labels", [[0.0, 1.0, 10.0], pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-11"])]
)
def test_column_labels_are_the_default_times(labels):
    frame = pd.DataFrame([[0, np.nan, 10]], columns=labels)
    assert CurveImputer("linear").fit_transform(frame)[0, 1] == pytest.approx(1)


@pytest.mark.parametrize(
    ("estimator", "parameter"),
    [
        (CurveClusterer(0), "n_clusters"),
        (CurveClusterer(random_state=-1), "random_state"),
        (CurveImputer("unknown"), "method"),
    ],
)
def test_errors_name_the_estimators_parameter(estimator, parameter):
    with pytest.raises(curvekin.CurvekinError, match=f"“{parameter}”"):
        estimator.fit(np.arange(12.0).reshape(3, 4))
