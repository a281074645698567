import numpy as np
import pytest
from scipy.stats import zscore

from curvekin.algorithms.preprocessing.scaling import fit_pooled_scaler, fit_subject_scaler


@pytest.mark.parametrize(
    ("fit_scaler", "axis"), [(fit_subject_scaler, 1), (fit_pooled_scaler, None)]
)
def test_scalers_match_scipy_zscore_with_nans(fit_scaler, axis):
    curves = np.random.default_rng(0).normal(50, 9, (6, 10))
    curves[[0, 2, 2], [0, 4, 9]] = np.nan
    expected = zscore(curves, axis=axis, nan_policy="omit")
    np.testing.assert_allclose(fit_scaler(curves).transform(curves), expected)


@pytest.mark.parametrize("level", [0, 0.1, -36.6, 1e9 / 3])
def test_constant_series_maps_to_zero_despite_rounding(level):
    curves = np.array([[level] * 3, [1, 2, 3]], dtype=float)
    assert fit_subject_scaler(curves).transform(curves)[0] == pytest.approx(0, abs=1e-6)
    assert fit_pooled_scaler(curves[:1]).transform(curves[:1]) == pytest.approx(0, abs=1e-6)


def test_small_magnitude_series_is_not_treated_as_constant():
    curves = np.array([[1e-20, 3e-20]])
    assert fit_subject_scaler(curves).transform(curves)[0] == pytest.approx([-1, 1])
