"""Simulated incremental exercise tests with known thresholds, under three physiological models.

`lines` is the textbook piecewise-linear model. `rounded` smooths its breakpoints and curves the
last segment. `buffer` is mechanistic: lactate displaces CO2 from bicarbonate, CO2 passes through
the body's stores, and ventilation regulates arterial CO2 through a dead space until acidosis
increases it further. Thresholds, fitness, protocol and noise are sampled independently.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from curvekin.algorithms._typing import FloatArray

RAMP_MODELS = ("lines", "rounded", "buffer")


@dataclass(frozen=True)
class SimulatedRamp:
    """Breaths without start or end markers, and the true values in mL/min and seconds."""

    breaths: pd.DataFrame
    peak_vo2: float
    vt1_vo2: float
    vt2_vo2: float
    start: int
    end: int


def simulate_ramp(
    model: str, seed: int, noise: float = 1.0, has_thresholds: bool = True
) -> SimulatedRamp:
    """Simulate one test. If `has_thresholds` is false, VCO2 and VE are linear in VO2."""
    rng = np.random.default_rng([RAMP_MODELS.index(model), seed])
    uniform = rng.uniform
    start, duration = int(uniform(120, 240)), int(uniform(480, 900))
    end, seconds = start + duration, np.arange(start + duration + rng.choice([0, 120]))
    max_vo2, stage_seconds = uniform(2200, 5500), rng.choice([1, 1, 30, 60])
    ramp_fraction = np.ceil((seconds - start + 1) / stage_seconds) * stage_seconds / duration
    ramp_fraction = np.where((seconds < start) | (seconds >= end), 0, ramp_fraction)
    initial_demand = uniform(0.2, 0.33)
    demand = initial_demand + (uniform(1.0, 1.12) - initial_demand) * ramp_fraction
    vo2 = max_vo2 * _apply_first_order_lag(
        -0.02 * np.logaddexp(-demand / 0.02, -1 / 0.02), uniform(20, 40)
    )
    peak = float(vo2[end - 30 : end].mean())
    vt1_fraction = uniform(0.45, 0.75)
    vt2_fraction = uniform(max(vt1_fraction + 0.12, 0.7), 0.93)
    simulate_gases = _simulate_buffering if model == "buffer" else _simulate_piecewise_linear
    vco2, ve = simulate_gases(
        vo2, vt1_fraction * peak, vt2_fraction * peak, peak, model == "rounded", rng
    )
    if not has_thresholds:
        vco2, ve = 0.92 * vo2, 3 + 0.024 * vo2
    recovery_fraction = -np.expm1(-np.maximum(seconds - end, 0) / 40)
    curves = {
        "vo2": vo2,
        "vco2": vco2 * (1 + 0.5 * recovery_fraction),
        "ve": ve * (1 + 0.6 * recovery_fraction),
        "hr": 60 + uniform(115, 140) * vo2 / peak,
        "power": (max_vo2 * demand - max_vo2 * initial_demand) / 10,
    }
    breaths = _sample_breaths(curves, 14 + 36 * (ve / ve.max()), noise, rng)
    return SimulatedRamp(breaths, peak, vt1_fraction * peak, vt2_fraction * peak, start, end)


def _apply_first_order_lag(values: FloatArray, time_constant: float) -> FloatArray:
    decay = np.exp(-1 / time_constant)
    return values[0] + lfilter([1 - decay], [1, -decay], values - values[0])


def _simulate_piecewise_linear(
    vo2: FloatArray,
    vt1_vo2: float,
    vt2_vo2: float,
    peak_vo2: float,
    rounded: bool,
    rng: np.random.Generator,
) -> tuple[FloatArray, FloatArray]:
    uniform = rng.uniform
    knot_width = (0.025 if rounded else 1e-4) * peak_vo2

    def compute_softplus(values: FloatArray | float, knot: float) -> FloatArray:
        return knot_width * np.logaddexp(0, (values - knot) / knot_width)

    slope, vt1_slope_change, vt2_slope_change = (
        uniform(0.85, 0.98),
        uniform(0.2, 0.45),
        uniform(0, 0.3),
    )
    offset = uniform(0, 0.03) * peak_vo2

    def compute_vco2(oxygen: FloatArray | float) -> FloatArray:
        return (
            slope * oxygen
            - offset
            + vt1_slope_change * compute_softplus(oxygen, vt1_vo2)
            + vt2_slope_change * compute_softplus(oxygen, vt2_vo2)
        )

    vco2 = compute_vco2(vo2)
    excess_vco2 = compute_softplus(vco2, float(compute_vco2(vt2_vo2)))
    if rounded:
        excess_vco2 *= 0.75 + 0.5 * excess_vco2 / excess_vco2.max()
    return vco2, uniform(1, 6) + uniform(21, 29) * (vco2 + uniform(0.4, 1.1) * excess_vco2) / 1000


def _simulate_buffering(
    vo2: FloatArray,
    vt1_vo2: float,
    vt2_vo2: float,
    peak_vo2: float,
    _: bool,
    rng: np.random.Generator,
) -> tuple[FloatArray, FloatArray]:
    uniform = rng.uniform
    respiratory_quotient = uniform(0.78, 0.85) + uniform(0.06, 0.12) * vo2 / peak_vo2
    lactate_flow = (np.maximum(vo2 - vt1_vo2, 0) / (peak_vo2 - vt1_vo2)) ** uniform(1, 1.3)
    co2_production = respiratory_quotient * vo2 + uniform(0.12, 0.22) * peak_vo2 * lactate_flow
    acid = (np.maximum(vo2 - vt2_vo2, 0) / (peak_vo2 - vt2_vo2)) ** uniform(1, 1.3)
    arterial = uniform(37, 43) * (1 - uniform(0.1, 0.22) * _apply_first_order_lag(acid, 5))
    co2_washout = -np.gradient(arterial) * 60 * uniform(15, 35)
    vco2 = _apply_first_order_lag(co2_production, uniform(4, 12)) + _apply_first_order_lag(
        np.maximum(co2_washout, 0), 15
    )
    dead_space_fraction = uniform(0.08, 0.14) + 0.25 * np.exp(-3 * vo2 / peak_vo2)
    return vco2, 0.863 * vco2 / (arterial * (1 - dead_space_fraction))


def _sample_breaths(
    curves: dict[str, FloatArray],
    breathing_rate: FloatArray,
    noise: float,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Sample `curves` at each breath, with size noise, per-gas noise, drift and 1% of outliers."""
    seconds, cumulative_breaths = np.arange(len(breathing_rate)), np.cumsum(breathing_rate / 60)
    breath_positions = np.cumsum(rng.normal(1, 0.12, 2 * int(cumulative_breaths[-1])).clip(0.5))
    times = np.interp(
        breath_positions[breath_positions < cumulative_breaths[-1]], cumulative_breaths, seconds
    )
    count = len(times)
    size_factors = rng.normal(1, noise * rng.uniform(0.04, 0.1), count)
    size_factors *= np.where(rng.random(count) < 0.01 * noise, rng.choice([0.35, 1.7], count), 1)
    drift = lfilter([0.6], [1, -0.8], rng.normal(0, noise * rng.uniform(0.01, 0.03), count))
    gas_noise_sd = noise * rng.uniform(0.01, 0.022)
    table = {name: np.interp(times, seconds, curve) for name, curve in curves.items()}
    for name, drift_weight in (("vo2", 0.1), ("vco2", 0.5), ("ve", 1.0)):
        table[name] *= (
            size_factors * (1 + drift_weight * drift) * rng.normal(1, gas_noise_sd, count)
        )
    table["ve"] *= rng.normal(1, noise * 0.025, count)
    table["hr"] += rng.normal(0, 1.5, count)
    return pd.DataFrame({"time": times, **table}).round(2)
