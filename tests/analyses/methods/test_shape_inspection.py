"""Threshold points of one subject, and clustering of its indicators."""

import numpy as np
import pytest

from curvekin.analyses import diagnostics
from curvekin.analyses.clustering.input import build_clustering_input
from curvekin.analyses.methods.shape.inspection import cluster_indicators, reduce_subject_series
from curvekin.analyses.preprocessing.pipeline import preprocess_cohort
from curvekin.cohort.errors import InputError
from tests.support.synthetic_data import make_long_table, make_three_cluster_table


@pytest.fixture
def make_input(make_analysis):
    def build(data, **settings):
        spec, context = make_analysis(data, method="shape", **settings)
        return build_clustering_input(preprocess_cohort(spec, context), spec), context

    return build


def make_trend_and_wave_table():
    """Three rising variables and three waves, each in its own unit."""
    rng, times = np.random.default_rng(0), np.linspace(0, 1, 40)
    shapes = {"rise": times, "wave": np.sin(9 * times)}
    return make_long_table(
        **{
            f"{name}_{letter}": unit * (shape + rng.normal(0, 0.02, (2, 40)))
            for name, shape in shapes.items()
            for letter, unit in zip("abc", (1, 50, 3000), strict=True)
        }
    )


@pytest.mark.parametrize("scale", ["pooled", "subject"])
def test_threshold_points_are_in_original_units_and_times(make_input, scale):
    table = make_long_table(
        size=[[np.nan] * 6, [1, 2, 3, 4, 5, 6], [np.nan, 100, 200, 300, 200, 100]]
    )
    problem, _ = make_input(table.assign(time=table["time"] * 10, other=np.arange(18)), scale=scale)
    series = reduce_subject_series(problem, "s2", "size", 0.1)
    assert series.times.tolist() == [10, 20, 30, 40, 50]
    assert series.point_times.tolist() == [10, 30, 50]
    assert series.point_values == pytest.approx([100, 300, 100])
    assert series.error == pytest.approx(0)
    assert reduce_subject_series(problem, "s0", "size", 0.1) is None


def test_indicators_cluster_by_shape_whatever_their_unit(make_input):
    problem, context = make_input(make_trend_and_wave_table())
    result = cluster_indicators(problem, "s1", 0.05, None, context)
    assert result.labels.tolist() == [0, 0, 0, 1, 1, 1]
    assert [name[:4] for name in result.suggested] == ["rise", "rise", "wave", "wave"]
    assert problem.default_indicators[0] in result.suggested


@pytest.mark.parametrize(("requested_k", "expected_k"), [(1, 1), (4, 4), (6, 2)])
def test_a_chosen_k_is_used_if_possible(make_input, requested_k, expected_k):
    problem, context = make_input(make_trend_and_wave_table())
    assert (
        cluster_indicators(problem, "s1", 0.05, requested_k, context).labels.max() + 1 == expected_k
    )


def test_vo2_clusters_with_mets_and_speed_is_not_an_indicator(make_input):
    problem, context = make_input("squad")
    result = cluster_indicators(problem, "Runner 01", 0.05, None, context)
    labels = dict(zip(result.names, result.labels, strict=True))
    assert labels["vo2"] == labels["mets"] != labels["vd_vt"]
    assert "speed" not in labels


def test_two_indicators_are_too_few(make_input):
    problem, context = make_input(make_three_cluster_table(3))
    with pytest.raises(InputError) as raised:
        cluster_indicators(problem, "s0", 0.05, None, context)
    assert raised.value.cause == diagnostics.TooFewIndicators("s0")
