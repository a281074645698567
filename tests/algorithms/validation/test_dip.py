import diptest
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from curvekin.algorithms.validation.separation import compute_dip_statistic, is_multimodal


@pytest.mark.parametrize("seed", range(12))
def test_dip_statistic_matches_diptest(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(10, 400)
    values = rng.normal(rng.integers(3, size=count) * (seed % 4), 1) * 10.0 ** (seed - 6)
    assert compute_dip_statistic(values) == pytest.approx(diptest.dipstat(values), rel=0.03)


def test_uniform_sample_is_rarely_multimodal():
    samples = np.random.default_rng(0).random((200, 60, 1))
    assert sum(is_multimodal(cdist(sample, sample)) for sample in samples) <= 3


def test_bimodality_is_detected_on_second_component():
    rng = np.random.default_rng(0)
    high_variance, bimodal = rng.normal(0, 6, 120), rng.normal(np.arange(120) % 2 * 8)
    for second, expected in ((bimodal, True), (rng.normal(0, 4, 120), False)):
        rows = np.column_stack((high_variance, second))
        assert is_multimodal(cdist(rows, rows)) is expected


def test_identical_subjects_are_unimodal():
    assert not is_multimodal(np.zeros((20, 20)))
