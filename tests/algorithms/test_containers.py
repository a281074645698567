import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from curvekin.algorithms.containers import RaggedArray

rows = st.lists(st.floats(-9, 9) | st.just(np.nan), min_size=6, max_size=6)
tables = st.lists(rows.filter(lambda row: np.isfinite(row).any()), min_size=1).map(np.array)


@pytest.mark.parametrize("pack", [RaggedArray.from_series, RaggedArray.from_table])
@given(table=tables)
def test_interior_nans_are_interpolated_and_outer_nans_trimmed(pack, table):
    packed = pack(table)
    assert len(packed) == len(table)
    for index, row in enumerate(table):
        expected = pd.Series(row).interpolate(limit_area="inside").dropna()
        assert packed[index] == pytest.approx(expected.to_numpy())


def test_take_reorders_and_repeats_series():
    taken = RaggedArray.from_series([[1], [2, 3], [4, 5, 6]]).take(np.array([2, 0, 2]))
    assert [taken[index].tolist() for index in range(3)] == [[4, 5, 6], [1], [4, 5, 6]]
    assert taken.lengths.tolist() == [3, 1, 3]
