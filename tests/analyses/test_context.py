"""Caching and cache keys of `ExecutionContext`."""

from dataclasses import replace

import numpy as np
import pytest

from curvekin.analyses.context import CacheMissError, make_cache_key


def test_a_cached_only_context_computes_nothing(make_analysis):
    _, context = make_analysis("squad")
    cached_only_context = replace(context, cached_only=True)
    with pytest.raises(CacheMissError):
        cached_only_context.get_or_compute("answer", pytest.fail)
    assert context.get_or_compute("answer", lambda: 0) == 0
    assert cached_only_context.get_or_compute("answer", pytest.fail) == 0


def test_keys_distinguish_long_values_and_reject_arrays():
    numbers = list(range(5000))
    assert (
        make_cache_key(numbers)
        == make_cache_key(list(numbers))
        != make_cache_key([*numbers[:99], 0, *numbers[100:]])
    )
    assert make_cache_key("a", "bc") != make_cache_key("ab", "c")
    with pytest.raises(TypeError):
        make_cache_key(np.array(numbers))
