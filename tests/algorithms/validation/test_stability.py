from functools import partial

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from curvekin.algorithms.validation.refit import Landmarks, refit_ward
from curvekin.algorithms.validation.stability import accumulate_stability

LABELS, ALL_INDICES = np.arange(60) % 3, np.arange(60)


def test_stability_is_invariant_to_label_permutation():
    accumulator = accumulate_stability(
        lambda _sample_indices, seed: np.eye(3)[(LABELS + seed) % 3], LABELS, ALL_INDICES, range(20)
    )
    assert (accumulator.stability.tolist(), set(accumulator.confidence)) == ([1, 1, 1], {1})


def test_merged_clusters_are_not_both_recovered():
    accumulator = accumulate_stability(
        lambda *_: np.eye(3)[LABELS.clip(0, 1)], LABELS, ALL_INDICES, range(60)
    )
    assert accumulator.stability[0] == 1
    assert accumulator.stability[1:].sum() == pytest.approx(0.54, abs=0.03)


def test_subject_with_alternating_label_has_half_confidence():
    def refit_clusters(_sample_indices, seed):
        return np.eye(3)[np.where(ALL_INDICES == 0, seed % 2, LABELS)]

    confidence = accumulate_stability(refit_clusters, LABELS, ALL_INDICES, range(200)).confidence
    assert (confidence[0], confidence[1:].min()) == (pytest.approx(0.5, abs=0.1), 1)


def test_accumulators_are_additive_and_cover_non_landmarks():
    positions = np.random.default_rng(0).normal(8 * LABELS)[:, None]
    landmarks = Landmarks.from_distances(pdist(positions), ALL_INDICES[::2])
    run = partial(
        accumulate_stability, partial(refit_ward, landmarks, 3), LABELS, landmarks.indices
    )
    combined, halves = run(range(20)), run(range(0, 20, 2)) + run(range(1, 20, 2))
    assert halves.confidence == pytest.approx(combined.confidence)
    assert combined.confidence.min() > 0.9
