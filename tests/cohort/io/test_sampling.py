"""Format and unit detection on long columns whose rows are in cyclic order."""

import numpy as np
import pytest

from curvekin.cohort.io.base import ReadOptions
from curvekin.cohort.io.values.times import parse_times
from curvekin.cohort.io.values.units import convert_to_standard_unit
from curvekin.cohort.model import TimeKind, Variable


@pytest.mark.parametrize("period", [2, 3, 4])
def test_unit_inference_samples_every_interleaved_subject(period):
    # The first subject's values alone would be in the range of mL/kg/min.
    values = np.random.default_rng(0).uniform(2000, 3000, 19_000 * period)
    values[::period] /= 30
    variable, _, _ = convert_to_standard_unit("vo2", "", values)
    assert variable == Variable("vo2", "mL/min")


def test_time_kind_is_that_of_the_majority_of_cyclic_cells():
    parsed = parse_times(["1", "08:00:00", "09:00:00"] * 400, ".", ReadOptions())
    assert parsed.time_axis.kind is TimeKind.CLOCK
