"""Synthetic breath-by-breath treadmill ramp tests of a squad of runners.

VO2 follows the oxygen cost of running with a first-order lag, and plateaus at VO2max. The slopes of
VCO2 and ventilation increase at two thresholds. A per-breath scale factor adds correlated noise to
all gas volumes, and a few breaths are swallowing artifacts.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import FloatArray
from curvekin.cohort.model import (
    EXERCISE_END_ATTRIBUTE,
    EXERCISE_START_ATTRIBUTE,
    MASS_ATTRIBUTE,
    SECONDS_AXIS,
    Cohort,
    Variable,
)
from curvekin.cohort.vocabulary import QUANTITIES

_REST_END, _RAMP_START, _RECOVERY_SECONDS = 60, 180, 60
_START_KMH, _KMH_PER_STEP, _STEP_SECONDS = 8.0, 0.25, 15
_RESTING_ML_PER_KG, _ML_PER_KG_PER_MET = 4.5, 3.5
_INSPIRED_MMHG, _MMHG_FACTOR = 149, 0.863
_AGE_RANGE = (19, 36)


@dataclass(frozen=True)
class _ClusterSpec:
    """A cluster's mean parameters. Thresholds are fractions of VO2max."""

    discipline: str
    vo2max_per_kg: float
    first_threshold: float
    second_threshold: float
    peak_heart_rate: float
    ve_vco2_slope: float
    buffered_co2: float
    dead_space: float


_CLUSTER_SPECS = (
    _ClusterSpec("long distance", 68, 0.76, 0.91, 180, 22.5, 0.09, 0.06),
    _ClusterSpec("middle distance", 60, 0.62, 0.82, 202, 29.0, 0.24, 0.07),
    _ClusterSpec("recreational", 47, 0.58, 0.80, 187, 26.0, 0.15, 0.11),
)


def make_squad_cohort(subject_count: int = 36, seed: int = 0) -> Cohort:
    """Generate a squad in three clusters. The last runner has a stuck heart rate channel."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(subject_count) % len(_CLUSTER_SPECS))
    runners = [_simulate_runner(_CLUSTER_SPECS[label], rng) for label in labels]
    for _, attributes in runners:
        attributes["age"] = str(rng.integers(*_AGE_RANGE))
    faulty_heart_rate = runners[-1][0]["hr"]
    faulty_heart_rate[len(faulty_heart_rate) // 5 :] = faulty_heart_rate[
        len(faulty_heart_rate) // 5
    ]
    breaths = pd.concat([pd.DataFrame(columns) for columns, _ in runners])
    variables = {
        Variable(str(name), "km/h" if name == "speed" else QUANTITIES[str(name)].unit): (
            breaths[name].to_numpy(dtype=float)
        )
        for name in breaths.columns.drop("time")
    }
    return Cohort.from_rows(
        [f"Runner {index + 1:02}" for index in range(subject_count)],
        np.repeat(np.arange(subject_count), [len(columns["time"]) for columns, _ in runners]),
        breaths["time"].to_numpy(dtype=float),
        SECONDS_AXIS,
        variables,
        pd.DataFrame([attributes for _, attributes in runners], dtype=object),
    )


def _simulate_runner(
    cluster_spec: _ClusterSpec, rng: np.random.Generator
) -> tuple[dict[str, FloatArray], dict[str, str]]:
    is_female = rng.random() < 0.45
    mass = round(rng.normal(58 if is_female else 66, 3), 1)
    vo2max = rng.normal(cluster_spec.vo2max_per_kg + (-1.5 if is_female else 1.5), 1.5)
    speed, vo2_per_kg, end = _simulate_protocol(vo2max, rng)
    effort = vo2_per_kg / vo2max
    recovery = np.clip(np.arange(len(speed)) - end, 0, None)

    first_threshold = rng.normal(cluster_spec.first_threshold, 0.025)
    second_threshold = rng.normal(cluster_spec.second_threshold, 0.015)
    above_first = np.clip(effort - first_threshold, 0, None) / (1 - first_threshold)
    above_second = np.clip(effort - second_threshold, 0, None) / (1 - second_threshold)
    substrate_rer = rng.normal(0.80, 0.012) + 0.1 * effort
    buffering = rng.normal(cluster_spec.buffered_co2, 0.012) * above_first + 0.07 * above_second**2
    vo2 = vo2_per_kg * mass
    vco2 = vo2 * (substrate_rer + buffering + 0.55 * -np.expm1(-recovery / 35))
    ve = 3 + rng.normal(cluster_spec.ve_vco2_slope, 0.9) * vco2 / 1000 * (
        1 + 0.17 * above_second**2
    )
    resting_rate, peak_rate = rng.normal(115 - 0.8 * vo2max, 4), cluster_spec.peak_heart_rate
    heart_rate = resting_rate + (rng.normal(peak_rate, 3.5) - resting_rate) * effort**1.1
    max_tidal_volume = mass * rng.normal(0.039, 0.002)
    tidal_volume = 0.45 + (max_tidal_volume - 0.45) * -np.expm1(-2.6 * ve / ve.max())

    # A breath ends whenever the integral of the breathing rate reaches the next (jittered) integer.
    seconds = np.arange(len(speed), dtype=float)
    cumulative_breaths = np.cumsum(ve / tidal_volume / 60)
    breath_boundaries = np.cumsum(rng.normal(1, 0.1, 2 * int(cumulative_breaths[-1])).clip(0.6))
    times = np.interp(
        breath_boundaries[breath_boundaries < cumulative_breaths[-1]], cumulative_breaths, seconds
    )

    def sample_at_breaths(curve: FloatArray, noise_sd: float) -> FloatArray:
        return np.interp(times, seconds, curve) * rng.normal(1, noise_sd, len(times))

    breath_scale = rng.normal(1, 0.06, len(times)) * np.where(
        rng.random(len(times)) < 0.004, 0.45, 1
    )
    breath_vo2, breath_vco2 = (
        breath_scale * sample_at_breaths(vo2, 0.02),
        breath_scale * sample_at_breaths(vco2, 0.015),
    )
    cardiac_output = rng.normal(4.0, 0.3) + 5.4 * vo2 / 1000
    dead_space = rng.normal(cluster_spec.dead_space, 0.006) + 0.0025 * mass / tidal_volume
    columns = {
        "time": times.round(2),
        "vo2": breath_vo2.round(),
        "vco2": breath_vco2.round(),
        "hr": sample_at_breaths(heart_rate, 0.007).round(),
        "ve": (breath_scale * sample_at_breaths(ve, 0.015)).round(1),
        "mets": (breath_vo2 / mass / _ML_PER_KG_PER_MET).round(1),
        "vd_vt": sample_at_breaths(dead_space, 0.07).round(3),
        "rer": (breath_vco2 / breath_vo2).round(2),
        "sv": sample_at_breaths(1000 * cardiac_output / heart_rate, 0.04).round(),
        "speed": speed[times.astype(int)],
    }
    # Alveolar ventilation determines the end-tidal pressures.
    alveolar = columns["ve"] * (1 - columns["vd_vt"])
    columns["vt"] = (breath_scale * np.interp(times, seconds, tidal_volume)).round(2)
    columns["peto2"] = (_INSPIRED_MMHG - _MMHG_FACTOR * breath_vo2 / alveolar).round(1)
    columns["petco2"] = (_MMHG_FACTOR * breath_vco2 / alveolar).round(1)
    return columns, {
        "sex": "female" if is_female else "male",
        "discipline": cluster_spec.discipline,
        MASS_ATTRIBUTE: str(mass),
        EXERCISE_START_ATTRIBUTE: str(_RAMP_START),
        EXERCISE_END_ATTRIBUTE: str(end),
    }


def _simulate_protocol(
    vo2max: float, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray, int]:
    """Return speed (km/h) and VO2 (mL/kg/min) at 1 Hz, and the time of exhaustion in seconds."""
    seconds = np.arange(2400)
    steps = np.clip((seconds - _RAMP_START) // _STEP_SECONDS + 1, 0, None)
    speed = np.where(seconds < _REST_END, 0, _START_KMH + _KMH_PER_STEP * steps)
    demand = _RESTING_ML_PER_KG + rng.normal(188, 6) * speed / 60
    end = int(np.argmax(demand > rng.uniform(1.06, 1.12) * vo2max) + rng.integers(15))
    speed[end:], demand[end:] = 0, 0.25 * vo2max
    steady_state_vo2 = -2 * np.logaddexp(-demand / 2, -vo2max / 2)
    lag_kernel = np.exp(-seconds[:200] / rng.normal(26, 3))
    padded = np.concatenate((np.full(len(lag_kernel) - 1, steady_state_vo2[0]), steady_state_vo2))
    vo2_per_kg = np.convolve(padded, lag_kernel / lag_kernel.sum(), mode="valid")
    return speed[: end + _RECOVERY_SECONDS], vo2_per_kg[: end + _RECOVERY_SECONDS], end
