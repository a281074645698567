"""B-spline, Fourier and Haar wavelet bases for functions of time."""

from dataclasses import dataclass

import numpy as np
import scipy  # scipy.interpolate is loaded lazily, on first use

from curvekin.algorithms._typing import FloatArray

_SPLINE_DEGREE = 3
MIN_BASIS_SIZE = _SPLINE_DEGREE + 1


@dataclass(frozen=True)
class Basis:
    """A basis of `size` functions; `kind` is "bspline", "fourier" or "wavelet".

    `breakpoints` spans the time range, and only B-splines use the interior ones. B-splines are
    cubic unless `size` < 4. Times outside the range are clipped to it.
    """

    kind: str
    size: int
    breakpoints: FloatArray

    @classmethod
    def from_quantile_knots(
        cls, unique_times: FloatArray, size: int, kind: str = "bspline"
    ) -> Basis:
        """Build a basis with knots at quantiles of `unique_times`, so no knot span is empty.

        >>> Basis.from_quantile_knots(np.arange(5.0), 4).evaluate(np.array([0.0, 2.0]))
        array([[1.   , 0.   , 0.   , 0.   ],
               [0.125, 0.375, 0.375, 0.125]])
        """
        breakpoints = np.quantile(unique_times, np.linspace(0, 1, size - _SPLINE_DEGREE + 1))
        return cls(kind, size, _ensure_nonzero_span(breakpoints))

    @classmethod
    def from_not_a_knot(cls, unique_times: FloatArray, max_size: int) -> Basis:
        """Build B-splines with de Boor's not-a-knot placement.

        They stay well conditioned up to one function per time point.

        >>> Basis.from_not_a_knot(np.array([0.0, 1, 4]), 2).evaluate(np.array([1.0, 9]))
        array([[0.75, 0.25],
               [0.  , 1.  ]])
        """
        size = min(max_size, len(unique_times))
        sites = np.quantile(unique_times, np.linspace(0, 1, max(size, 2)))
        return cls("bspline", size, _ensure_nonzero_span(np.r_[sites[0], sites[2:-2], sites[-1]]))

    @property
    def greville_abscissae(self) -> FloatArray:
        """The knot averages, near which each B-spline peaks."""
        if not self._degree:
            return self.breakpoints[:1]
        inner_knots = np.pad(self.breakpoints, self._degree - 1, mode="edge")
        return np.convolve(inner_knots, np.ones(self._degree) / self._degree, "valid")

    def evaluate(self, times: FloatArray) -> FloatArray:
        """Return the basis matrix, of shape `[time, function]`."""
        return self.evaluate_expansion(np.eye(self.size), times)

    def evaluate_expansion(self, coefficients: FloatArray, times: FloatArray) -> FloatArray:
        """Evaluate the linear combination of the basis functions with `coefficients`."""
        start, span = self.breakpoints[0], self.breakpoints[-1] - self.breakpoints[0]
        normalized_times = np.clip((times - start) / span, 0, 1)
        if self.kind != "bspline":
            return {"fourier": _evaluate_fourier_basis, "wavelet": _evaluate_haar_basis}[self.kind](
                normalized_times, self.size
            ) @ coefficients
        knots = np.pad((self.breakpoints - start) / span, self._degree, mode="edge")
        return scipy.interpolate.BSpline(knots, coefficients, self._degree)(normalized_times)

    @property
    def _degree(self) -> int:
        return min(self.size - 1, _SPLINE_DEGREE)


def _ensure_nonzero_span(breakpoints: FloatArray) -> FloatArray:
    if breakpoints[0] < breakpoints[-1]:
        return breakpoints
    return breakpoints + np.linspace(-1, 1, len(breakpoints)) * max(1.0, abs(breakpoints[0]))


def _evaluate_fourier_basis(normalized_times: FloatArray, size: int) -> FloatArray:
    """Return a constant, then the sine and cosine of each harmonic of the whole range."""
    orders = np.arange(size)
    angles = 2 * np.pi * normalized_times[:, None] * ((orders + 1) // 2)
    return np.where(orders % 2, np.sin(angles), np.cos(angles)) * np.where(orders, 2**0.5, 1)


def _evaluate_haar_basis(normalized_times: FloatArray, size: int) -> FloatArray:
    """Return a constant, then Haar wavelets from coarse to fine."""
    orders = np.arange(1, size)
    resolutions = 2 ** np.floor(np.log2(orders))
    local_times = np.minimum(normalized_times, 1 - 1e-12)[:, None] * resolutions - (
        orders - resolutions
    )
    wavelets = (
        ((local_times >= 0) & (local_times < 1))
        * np.where(local_times < 0.5, 1, -1)
        * np.sqrt(resolutions)
    )
    return np.column_stack((np.ones(len(normalized_times)), wavelets))
