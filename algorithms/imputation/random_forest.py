"""Random forest regression (Breiman 2001), optimized for missForest's many small, one-use fits.

Trees are never stored: the rows to predict are routed while a tree grows, and a branch that
receives none is not grown. A node's rows are not sorted either: their precomputed ranks are set in
a bitset and read back in order.
"""

from functools import reduce
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray
from curvekin.algorithms.imputation.base import ImputationOptions
from curvekin.algorithms.numba_cache import compile_kernel

# A node with at most this many bootstrap rows is a leaf, as in R's randomForest.
_MAX_LEAF_SIZE = 5
_ROWS_PER_TASK = 20_000

UInt64Array = NDArray[np.uint64]


class RankedPredictors:
    """Predictor matrix `values[column, row]`, with the sort order and ranks of each column."""

    def __init__(self, values: FloatArray) -> None:
        self.values = np.array(values, order="C")
        self._sort_indices = np.empty(values.shape, dtype=np.int64)
        self._ranks = np.empty(values.shape, dtype=np.int64)
        for column in range(len(values)):
            self._update_ranks(column)

    def _update_ranks(self, column: int) -> None:
        self._sort_indices[column] = np.argsort(self.values[column], kind="stable")
        self._ranks[column, self._sort_indices[column]] = np.arange(self.values.shape[1])

    def impute_column(
        self,
        column: int,
        observed_mask: BoolArray,
        rng: np.random.Generator,
        options: ImputationOptions,
    ) -> None:
        """Overwrite the missing rows of `column` with a forest fitted on the other columns."""
        column_count, row_count = self.values.shape
        train_indices, predict_indices = (
            np.flatnonzero(observed_mask),
            np.flatnonzero(~observed_mask),
        )

        def grow_trees(seeds: UInt64Array) -> FloatArray:
            prediction_sums = np.zeros(row_count)
            _grow_trees(
                self.values,
                self._sort_indices,
                self._ranks,
                column,
                min(int(np.sqrt(column_count)), column_count - 1),
                train_indices,
                predict_indices.copy(),
                seeds,
                np.empty((5, max(row_count, column_count) + 1), dtype=np.int64),
                np.empty((2, row_count)),
                np.zeros(row_count // 64 + 1, dtype=np.uint64),
                prediction_sums,
            )
            return prediction_sums

        seeds = rng.integers(2**63, size=options.tree_count, dtype=np.uint64)
        trees_per_task = _ROWS_PER_TASK // row_count + 1
        tasks = [
            (seeds[start : start + trees_per_task],)
            for start in range(0, options.tree_count, trees_per_task)
        ]
        self.values[column, predict_indices] = (
            reduce(np.add, options.run_tasks(grow_trees, tasks))[predict_indices]
            / options.tree_count
        )
        self._update_ranks(column)


@intrinsic
def _count_trailing_zeros(_context: Any, _word: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return types.uint64(types.uint64), emit


_compile_kernel = compile_kernel(error_model="numpy")


@_compile_kernel
def _draw_random_integer(state: np.uint64, upper_bound: int) -> tuple[np.uint64, int]:
    """Advance Knuth's 64-bit linear congruential generator.

    Return the new state, and an integer in [0, `upper_bound`) from its top bits.
    """
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state, np.int64(state >> np.uint64(33)) * upper_bound >> 31  # type: ignore[return-value]


@_compile_kernel
def _partition_rows(
    rows: IntArray, start: int, stop: int, values: FloatArray, column: int, threshold: float
) -> int:
    """Partition `rows[start:stop]`, values <= `threshold` first, and return the split index."""
    for index in range(start, stop):
        row = rows[index]
        rows[index], rows[start] = rows[start], row
        start += values[column, row] <= threshold
    return start


@_compile_kernel
def _grow_trees(
    values: FloatArray,
    sort_indices: IntArray,
    ranks: IntArray,
    target_column: int,
    max_features: int,
    train_indices: IntArray,
    predict_indices: IntArray,
    seeds: UInt64Array,
    index_workspace: IntArray,
    bootstrap_workspace: FloatArray,
    rank_bitset: UInt64Array,
    prediction_sums: FloatArray,
) -> None:
    """Grow one tree per seed, and add its predictions at `predict_indices` to `prediction_sums`."""
    node_rows, features, node_ends, predict_ends = (
        index_workspace[0],
        index_workspace[1],
        index_workspace[2],
        index_workspace[3],
    )
    node_starts, counts, sums = index_workspace[4], bootstrap_workspace[0], bootstrap_workspace[1]
    feature_count, low_bit = len(values) - 1, np.uint64(1)
    for state in seeds:
        for index in range(feature_count):
            features[index] = index + (index >= target_column)
        for row in train_indices:
            counts[row] = 0.0
        for _ in range(len(train_indices)):
            state, index = _draw_random_integer(state, len(train_indices))
            counts[train_indices[index]] += 1.0
        end = 0
        for row in train_indices:
            node_rows[end], sums[row] = row, counts[row] * values[target_column, row]
            end += counts[row] > 0

        # Depth-first traversal, left child first, so `predict_indices` is consumed in order.
        node_starts[0], node_ends[0], predict_ends[0] = 0, end, len(predict_indices)
        stack_size, predict_start = 1, np.int64(0)
        while stack_size:
            stack_size -= 1
            start, end = node_starts[stack_size], node_ends[stack_size]
            predict_end = predict_ends[stack_size]
            size = total = 0.0
            for index in range(start, end):
                size += counts[node_rows[index]]
                total += sums[node_rows[index]]
            best_gain, best_column, threshold = total * total / size * (1 + 1e-12), -1, 0.0
            for draw in range(max_features if size > _MAX_LEAF_SIZE else 0):
                state, offset = _draw_random_integer(state, feature_count - draw)
                column = features[draw + offset]
                features[draw + offset], features[draw] = features[draw], column
                for index in range(start, end):
                    rank = np.uint64(ranks[np.uint64(column), np.uint64(node_rows[index])])
                    rank_bitset[rank >> np.uint64(6)] |= low_bit << (rank & np.uint64(63))
                left_size = left_total = 0.0
                previous = np.inf
                for word_index in range(len(rank_bitset)):
                    word, rank_bitset[word_index] = rank_bitset[word_index], 0
                    while word:
                        rank = np.uint64(64 * word_index) + _count_trailing_zeros(word)
                        word &= word - low_bit
                        next_row = np.uint64(sort_indices[np.uint64(column), rank])
                        value = values[np.uint64(column), next_row]
                        right_size, right_total = size - left_size, total - left_total
                        gain = left_total**2 * right_size + right_total**2 * left_size
                        if gain > best_gain * left_size * right_size and value > previous:
                            best_gain, best_column = gain / (left_size * right_size), column
                            midpoint = (previous + value) / 2
                            threshold = midpoint if midpoint < value else previous
                        left_size += counts[next_row]
                        left_total += sums[next_row]
                        previous = value

            if best_column < 0:
                for index in range(predict_start, predict_end):
                    prediction_sums[predict_indices[index]] += total / size
                predict_start = predict_end
                continue
            split = _partition_rows(node_rows, start, end, values, best_column, threshold)
            predict_split = _partition_rows(
                predict_indices, predict_start, predict_end, values, best_column, threshold
            )
            if predict_split < predict_end:
                node_starts[stack_size] = split
                stack_size += 1
            if predict_split > predict_start:
                node_starts[stack_size], node_ends[stack_size] = start, split
                predict_ends[stack_size] = predict_split
                stack_size += 1
