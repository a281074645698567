"""Array containers for unequal-length series and for irregularly sampled observations."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class RaggedArray:
    """Series concatenated for numba kernels: series `i` is `values[offsets[i]:offsets[i + 1]]`."""

    values: FloatArray
    offsets: IntArray

    @classmethod
    def from_series(cls, series: Iterable[ArrayLike]) -> RaggedArray:
        """Pack 1-D series, trimming leading and trailing NaNs and interpolating interior ones.

        >>> RaggedArray.from_series([[np.nan, 1, np.nan, 3, np.nan], [7]]).values
        array([1., 2., 3., 7.])
        """
        arrays = [np.asarray(item, dtype=np.float64) for item in series]
        for index, array in enumerate(arrays):
            if array.ndim != 1:
                raise ValueError(f"series {index} must be one-dimensional, got shape {array.shape}")
        lengths, values = list(map(len, arrays)), np.concatenate([np.empty(0), *arrays])
        if all(lengths) and np.isfinite(values).all():
            return cls(values, np.cumsum([0, *lengths], dtype=np.int64))
        for index, array in enumerate(arrays):
            if np.isinf(array).any():
                raise ValueError(f"series {index} must not contain infinite values")
            if np.isnan(array).all():
                raise ValueError(f"series {index} must contain at least one value that is not NaN")
        return cls.from_series(map(_interpolate_missing, arrays))

    @classmethod
    def from_table(cls, table: FloatArray) -> RaggedArray:
        """Pack the rows of `table` like `from_series`, vectorized. No row may be all NaN."""
        span_mask = compute_observed_span_mask(~np.isnan(table))
        return cls(
            _interpolate_missing(table[span_mask]), np.append(0, np.cumsum(span_mask.sum(axis=1)))
        )

    @property
    def lengths(self) -> IntArray:
        return np.diff(self.offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> FloatArray:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def take(self, indices: IntArray) -> RaggedArray:
        """Return a copy of the series at `indices`."""
        lengths = self.lengths[indices]
        offsets = np.concatenate(([0], np.cumsum(lengths)))
        shifts = np.repeat(self.offsets[indices] - offsets[:-1], lengths)
        return RaggedArray(self.values[np.arange(offsets[-1]) + shifts], offsets)


def _interpolate_missing(series: FloatArray) -> FloatArray:
    finite = np.isfinite(series)
    if finite.all() and len(series):
        return series
    observed_indices = np.flatnonzero(finite)
    if not len(observed_indices) or np.isinf(series).any():
        raise ValueError("series must contain a finite value and no infinite values")
    return np.interp(
        np.arange(observed_indices[0], observed_indices[-1] + 1),
        observed_indices,
        series[observed_indices],
    )


def compute_observed_span_mask(observed_mask: BoolArray) -> BoolArray:
    """Return a mask of each row's cells from its first observation to its last."""
    return (
        np.maximum.accumulate(observed_mask, 1)
        & np.maximum.accumulate(observed_mask[:, ::-1], 1)[:, ::-1]
    )


@dataclass(frozen=True)
class Observations:
    """Long-format data, sorted by subject and then time, with unique times per subject.

    `subject_indices[row]` is the row's subject. `values[row, variable]` is NaN where missing.
    """

    subject_indices: IntArray
    times: FloatArray
    values: FloatArray

    @classmethod
    def from_table(cls, times: FloatArray, table: FloatArray) -> Observations:
        """Convert `table[subject, time]` or `table[subject, time, variable]` to long format."""
        subject_indices = np.repeat(np.arange(len(table)), len(times))
        return cls(
            subject_indices, np.tile(times, len(table)), table.reshape(len(subject_indices), -1)
        )

    @cached_property
    def observed_mask(self) -> BoolArray:
        return ~np.isnan(self.values)

    @cached_property
    def observed_row_mask(self) -> BoolArray:
        """Mask of the rows with at least one observed value."""
        return np.asarray(self.observed_mask.any(axis=1))

    @cached_property
    def lengths(self) -> IntArray:
        """The row count of each subject."""
        return np.bincount(self.subject_indices)

    @cached_property
    def offsets(self) -> IntArray:
        """Row offsets: subject `i` has rows `offsets[i]:offsets[i + 1]`."""
        return np.append(0, np.cumsum(self.lengths))

    @cached_property
    def unique_times(self) -> FloatArray:
        return np.unique(self.times)

    @property
    def subject_count(self) -> int:
        return len(self.lengths)

    @property
    def variable_count(self) -> int:
        return self.values.shape[1]

    def sum_by_subject(self, cells: FloatArray | BoolArray) -> FloatArray:
        """Sum `cells[row, column]` over each subject's rows, giving `[subject, column]`."""
        return np.column_stack(
            [np.bincount(self.subject_indices, column, self.subject_count) for column in cells.T]
        )

    def replace_values(self, values: FloatArray) -> Observations:
        """Return a copy with other `values` of the same row count."""
        return replace(self, values=values)

    def mask_cells(self, cell_mask: BoolArray) -> Observations:
        """Return a copy with NaN where `cell_mask[row, variable]` is true."""
        return self.replace_values(np.where(cell_mask, np.nan, self.values))

    def select_variables(self, variables: Sequence[int] | IntArray | BoolArray) -> Observations:
        """Return a copy with only the columns in `variables`."""
        return self.replace_values(np.ascontiguousarray(self.values[:, variables]))

    def select_rows(self, rows: BoolArray | IntArray | slice) -> Observations:
        """Select `rows`, which must keep each subject contiguous, and renumber subjects from 0."""
        subject_indices = self.subject_indices[rows]
        renumbered = np.cumsum(np.diff(subject_indices, prepend=subject_indices[:1]) != 0)
        return Observations(renumbered, self.times[rows], self.values[rows])

    def split_into_chunks(self, rows_per_chunk: int) -> list[slice]:
        """Return row slices of about `rows_per_chunk` rows that never split a subject."""
        chunk_starts = np.unique(
            self.offsets[self.subject_indices[:: max(rows_per_chunk, 1)]]
        ).tolist()
        return list(
            map(slice, chunk_starts, [*chunk_starts[1:], len(self.subject_indices)], strict=True)
        )
