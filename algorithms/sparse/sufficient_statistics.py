"""Per-subject sufficient statistics of the sparse mixture: S'S, S'y, y'y and counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaln, gammaln

from curvekin.algorithms._typing import FloatArray, IntArray
from curvekin.algorithms.basis import Basis
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.numba_cache import compile_kernel
from curvekin.algorithms.simd import LANE_COUNT

_ROWS_PER_CHUNK = 100_000


@dataclass(frozen=True)
class SufficientStatistics:
    """Sufficient statistics, each with leading axes `[subject, variable]`."""

    gram_matrices: FloatArray
    cross_products: FloatArray
    sums_of_squares: FloatArray
    counts: FloatArray

    @classmethod
    def from_observations(
        cls, observations: Observations, basis: Basis, row_indices: IntArray | None = None
    ) -> SufficientStatistics:
        """Accumulate the statistics of the rows at `row_indices`, by default all."""
        shape, size = (observations.subject_count, observations.variable_count), basis.size
        sums = cls(
            *(np.zeros(shape + extra_shape) for extra_shape in ((size, size), (size,), (), ()))
        )
        row_indices = np.arange(len(observations.times)) if row_indices is None else row_indices
        for start in range(0, len(row_indices), _ROWS_PER_CHUNK):
            chunk = row_indices[start : start + _ROWS_PER_CHUNK]
            values = np.ascontiguousarray(observations.values[chunk])
            _accumulate_rows(
                observations.subject_indices[chunk],
                basis.evaluate(observations.times[chunk]),
                values,
                *sums.arrays,
            )
        return sums

    @property
    def arrays(self) -> tuple[FloatArray, ...]:
        return self.gram_matrices, self.cross_products, self.sums_of_squares, self.counts

    @property
    def subject_count(self) -> int:
        return len(self.counts)

    @property
    def variable_count(self) -> int:
        return self.counts.shape[1]

    @property
    def basis_size(self) -> int:
        return self.cross_products.shape[2]

    def take(self, indices: IntArray | slice) -> SufficientStatistics:
        """Return the statistics of the subjects at `indices`."""
        return SufficientStatistics(*(array[indices] for array in self.arrays))

    def subtract(self, other: SufficientStatistics) -> SufficientStatistics:
        """Return the statistics without the observations summarized by `other`."""
        return SufficientStatistics(*map(np.subtract, self.arrays, other.arrays, strict=True))

    def compute_squared_errors(self, coefficients: FloatArray) -> FloatArray:
        """Return |y - S c|² as `[subject, variable]`, for one row of `coefficients` each."""
        variable_coefficients = coefficients.reshape(self.cross_products.shape)
        fitted = (self.gram_matrices @ variable_coefficients[..., None])[..., 0]
        return np.maximum(
            self.sums_of_squares
            - (variable_coefficients * (2 * self.cross_products - fitted)).sum(axis=2),
            0,
        )

    @cached_property
    def observation_counts(self) -> FloatArray:
        """Each subject's observation count, over all variables."""
        return self.counts.sum(axis=1)

    def compute_log_normalizer(self, degrees_of_freedom: float) -> float:
        """Return the sum of the log normalizing constants of the subjects' t densities."""
        if degrees_of_freedom not in self._log_normalizer_cache:
            frequencies = np.bincount(self.observation_counts.astype(np.int64))[1:]
            half_counts = (np.flatnonzero(frequencies) + 1) / 2
            log_normalizers = (
                gammaln(half_counts)
                - betaln(degrees_of_freedom / 2, half_counts)
                - half_counts * np.log(np.pi * degrees_of_freedom)
            )
            self._log_normalizer_cache[degrees_of_freedom] = float(
                log_normalizers @ frequencies[frequencies > 0]
            )
        return self._log_normalizer_cache[degrees_of_freedom]

    @cached_property
    def _log_normalizer_cache(self) -> dict[float, float]:
        return {}

    @cached_property
    def simd_arrays(self) -> tuple[FloatArray, ...]:
        """The arrays as `[block, entry, lane]`, with the last block zero-padded."""
        padding = ((0, -self.subject_count % LANE_COUNT), (0, 0))
        tables = (np.pad(array.reshape(self.subject_count, -1), padding) for array in self.arrays)
        return tuple(
            table.reshape(-1, LANE_COUNT, table.shape[1]).swapaxes(1, 2).copy() for table in tables
        )


@compile_kernel()
def _accumulate_rows(
    subject_indices: IntArray,
    basis_matrix: FloatArray,
    values: FloatArray,
    gram_matrices: FloatArray,
    cross_products: FloatArray,
    sums_of_squares: FloatArray,
    counts: FloatArray,
) -> None:
    for row in range(len(subject_indices)):
        subject = subject_indices[row]
        for variable in range(values.shape[1]):
            value = values[row, variable]
            if np.isnan(value):
                continue
            sums_of_squares[subject, variable] += value * value
            counts[subject, variable] += 1
            for i in range(basis_matrix.shape[1]):
                if basis_matrix[row, i] != 0:
                    cross_products[subject, variable, i] += basis_matrix[row, i] * value
                    for j in range(basis_matrix.shape[1]):
                        gram_matrices[subject, variable, i, j] += (
                            basis_matrix[row, i] * basis_matrix[row, j]
                        )
