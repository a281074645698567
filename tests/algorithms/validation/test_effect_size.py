import numpy as np
import pytest
from scipy import stats

from curvekin.algorithms.validation.effect_size import (
    compute_category_scores,
    compute_cliffs_delta,
    compute_rank_scores,
    measure_association,
)
from curvekin.algorithms.validation.metrics import compute_contingency_table


@pytest.mark.parametrize("seed", range(5))
def test_cliffs_delta_matches_naive_pair_count(seed):
    rng = np.random.default_rng(seed)
    values, labels = rng.integers(8, size=40).astype(float), np.arange(40) % 3
    expected = [
        [
            np.sign(values[labels == first][:, None] - values[labels == second]).mean()
            for second in range(3)
        ]
        for first in range(3)
    ]
    assert compute_cliffs_delta(values, labels, 3) == pytest.approx(np.array(expected))


def test_category_scores_give_bias_corrected_cramers_v():
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    categories = np.where(rng.random(300) < 0.15, labels, rng.integers(4, size=300))
    test = stats.chi2_contingency(compute_contingency_table(labels, categories))
    null_mean = test.dof * 300 / 299
    effect, p_value = measure_association(compute_category_scores(categories), labels, 0)
    assert effect == pytest.approx(np.sqrt((test.statistic - null_mean) / (600 - null_mean)))
    assert p_value == pytest.approx(test.pvalue, abs=0.02)


def test_rank_scores_match_kruskal_wallis():
    rng, labels = np.random.default_rng(3), np.arange(90) % 3
    values = rng.lognormal(0.3 * labels).round(1)
    test = stats.kruskal(*(values[labels == cluster] for cluster in range(3)))
    effect, p_value = measure_association(compute_rank_scores(values), labels, 0)
    assert effect == pytest.approx(np.sqrt((test.statistic - 2) / (90 - 3)))
    assert p_value == pytest.approx(test.pvalue, abs=0.02)
