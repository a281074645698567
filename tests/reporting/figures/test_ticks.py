"""Properties of numeric axis ticks."""

from hypothesis import given
from hypothesis import strategies as st

from curvekin.reporting.figures.ticks import compute_number_ticks


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e7), st.integers(4, 10))
def test_ticks_lie_in_range_and_their_labels_differ(low, span, max_count):
    ticks = compute_number_ticks(low, low + span, max_count)
    assert 1 <= len(ticks) <= max_count + 1
    assert low - 1e-6 * span <= min(ticks) <= max(ticks) <= low + span * (1 + 1e-6)
    assert len(set(ticks.values())) == len(ticks)
