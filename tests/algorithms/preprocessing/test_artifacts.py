import numpy as np
import pytest

from curvekin.algorithms.preprocessing.artifacts import detect_spikes

SUBJECT_INDICES = np.arange(40).repeat(25)


def test_single_paired_and_boundary_spikes_are_detected():
    heart_rate = np.random.default_rng(0).normal(70 + SUBJECT_INDICES % 3 * 8, 2)
    spikes = [0, 24, 110, 111, 500]
    heart_rate[spikes], heart_rate[501] = [200, 20, 190, 195, 9999], np.nan
    assert np.flatnonzero(detect_spikes(SUBJECT_INDICES, heart_rate)).tolist() == spikes


def test_single_observation_is_flagged_only_if_gross_outlier():
    values = np.append(np.random.default_rng(0).normal(size=300), [6, 9999])
    assert np.flatnonzero(detect_spikes(np.arange(302), values)).tolist() == [301]


@pytest.mark.parametrize(
    "simulate_values",
    [
        lambda rng: rng.normal(0, np.where(SUBJECT_INDICES < 2, 10, 1)),
        lambda rng: rng.normal(np.where(SUBJECT_INDICES < 2, 30, 0)),
        lambda rng: rng.lognormal(SUBJECT_INDICES / 10, 1),
        lambda rng: rng.normal(np.exp(np.arange(1000) % 25 / 4), 0.1),
        lambda rng: 100.0 - (rng.random(1000) < 0.05),
    ],
    ids=["high variance", "distant cluster", "skewed", "steep trend", "nearly constant"],
)
def test_physiological_variation_is_not_flagged(simulate_values):
    assert not detect_spikes(SUBJECT_INDICES, simulate_values(np.random.default_rng(0))).any()
