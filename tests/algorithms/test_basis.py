import numpy as np
import pytest

from curvekin.algorithms.basis import Basis
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.sparse.least_squares import fit_subject_coefficients
from curvekin.algorithms.sparse.sufficient_statistics import SufficientStatistics

TIMES = (np.arange(256) + 0.5) / 256
TIME_RANGE = np.array([0.0, 1.0])


def test_bsplines_sum_to_unity_and_reproduce_cubics():
    times = np.sort(np.random.default_rng(0).exponential(size=80)) + 1.7e9
    basis_matrix, cubic = (
        Basis.from_quantile_knots(times, 7).evaluate(times),
        (times - times[0]) ** 3,
    )
    assert basis_matrix.sum(axis=1) == pytest.approx(1)
    assert basis_matrix @ np.linalg.lstsq(basis_matrix, cubic)[0] == pytest.approx(cubic, abs=1e-8)


@pytest.mark.parametrize("kind", ["fourier", "wavelet"])
def test_fourier_and_wavelet_bases_are_orthonormal(kind):
    basis_matrix = Basis.from_quantile_knots(TIME_RANGE, 11, kind).evaluate(TIMES)
    assert basis_matrix.T @ basis_matrix / len(TIMES) == pytest.approx(np.eye(11), abs=1e-9)


def test_basis_is_defined_for_a_single_time():
    assert Basis.from_quantile_knots(np.array([3.0]), 5).evaluate(
        np.array([3.0])
    ).sum() == pytest.approx(1)


@pytest.mark.parametrize("kind", ["bspline", "fourier", "wavelet"])
def test_subject_coefficients_match_least_squares_at_full_rank(kind):
    rng, basis = np.random.default_rng(0), Basis.from_quantile_knots(TIME_RANGE, 6, kind)
    table = np.where(rng.random((3, 256)) < 0.5, np.nan, rng.normal(size=(3, 256)))
    table[1, 5:] = np.nan
    full_rank_mask, coefficients = fit_subject_coefficients(
        SufficientStatistics.from_observations(Observations.from_table(TIMES, table), basis)
    )
    assert full_rank_mask.tolist() == [True, False, True]
    observed = ~np.isnan(table[2])
    assert coefficients[1, 0] == pytest.approx(
        np.linalg.lstsq(basis.evaluate(TIMES[observed]), table[2, observed])[0]
    )
