import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from curvekin.algorithms.preprocessing.binning import compute_bin_means

observations = st.tuples(st.integers(0, 2), st.integers(0, 3), st.floats(-9, 9) | st.just(np.nan))


@given(st.lists(observations, min_size=1))
def test_bin_means_match_pandas(rows):
    table = pd.DataFrame(rows, columns=["subject", "bin", "value"])
    expected = table.groupby(["subject", "bin"])["value"].mean().unstack()
    means = compute_bin_means(*(table[name].to_numpy() for name in table), (3, 4))
    np.testing.assert_allclose(means, expected.reindex(index=range(3), columns=range(4)), atol=1e-9)
