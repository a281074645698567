"""Estimation of the ventilatory thresholds VT1 and VT2 as precision-weighted breakpoints.

Variation in breath depth scales all gas volumes together. Each criterion therefore uses a ratio of
two gases, in which that noise cancels, multiplied by a smoothed trend where it needs a volume.
"""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.cpet.breakpoints import BreakpointFit, fit_breakpoint
from curvekin.algorithms.cpet.phases import Ramp

# Search range and population prior (mean, SD), as fractions of peak VO2
_VT2_RANGE, _VT2_PRIOR = (0.55, 0.97), (0.84, 0.10)
_VT1_RANGE, _VT1_PRIOR = (0.3, 0.88), (0.64, 0.14)
_MIN_THRESHOLD_SEPARATION, _VT1_MARGIN = 0.04, 0.15
_KNOT_COUNT, _MIN_SEGMENT_POINTS = 48, 3

# Systematic error SD of every criterion, as a fraction of peak VO2
_CRITERION_ERROR = 0.025
# Likelihood ratio statistics needed to vote, to detect a threshold, and to meet a criterion
_MIN_VOTE_STATISTIC, _MIN_DETECTION_STATISTIC, _MIN_SIGNIFICANT_STATISTIC = 1.0, 2.0, 5.0
_AGREEMENT_TOLERANCE = 0.05
_MIN_RELATIVE_SLOPE_INCREASE = 0.15
_MIN_LOWER_SLOPE, _MIN_SLOPE_INCREASE = 0.6, 0.1
# Prior mean and SD of the increase in V-slope
_SLOPE_INCREASE_PRIOR = np.array([0.3, 0.2])
_LOW_INTENSITY_FRACTION, _PLATEAU_FRACTION = 0.4, 0.96
_CO2_STORAGE_FRACTION, _CO2_STORAGE_RER_DROP, _CO2_STORAGE_RER_RECOVERY = 0.45, 0.02, 0.003


class ThresholdCriterion(StrEnum):
    """A gas exchange relationship whose breakpoint indicates a threshold."""

    V_SLOPE = "v_slope"
    VENTILATION = "ventilation"
    OXYGEN_EQUIVALENT = "oxygen_equivalent"
    RER = "rer"
    COMPENSATION = "compensation"
    CARBON_EQUIVALENT = "carbon_equivalent"
    END_TIDAL = "end_tidal"


@dataclass(frozen=True)
class CriterionVote:
    """One criterion's breakpoint: posterior mean `vo2` and its `std`.

    `has_required_magnitude` is whether the slope change is as large as the criterion requires, and
    `likelihood_ratio_statistic` measures its significance.
    """

    criterion: ThresholdCriterion
    vo2: float
    std: float
    has_required_magnitude: bool
    likelihood_ratio_statistic: float

    @property
    def is_criterion_met(self) -> bool:
        return (
            self.has_required_magnitude
            and self.likelihood_ratio_statistic >= _MIN_SIGNIFICANT_STATISTIC
        )


@dataclass(frozen=True)
class VentilatoryThreshold:
    """A threshold estimate. `is_certain` needs two met criteria within 5% of peak VO2 of `vo2`."""

    time: float
    vo2: float
    votes: tuple[CriterionVote, ...]
    is_certain: bool


def find_thresholds(ramp: Ramp) -> tuple[VentilatoryThreshold | None, VentilatoryThreshold | None]:
    """Estimate (VT1, VT2), with None for an undetected threshold.

    VT2 is the sharper breakpoint, so it is estimated first. If there is no breakpoint below it, it
    may itself be VT1, and the search for VT2 is repeated above it.
    """
    peak = ramp.vo2_trend[-1]
    vt2 = _find_vt2(ramp, ramp.vo2_trend[0] + _VT1_MARGIN * peak)
    vt1 = _find_vt1(ramp, vt2.vo2 if vt2 else None)
    if vt2 and not vt1 and (unbounded_vt1 := _find_vt1(ramp, None)):
        higher_vt2 = _find_vt2(ramp, unbounded_vt1.vo2 + _MIN_THRESHOLD_SEPARATION * peak)
        if higher_vt2 or not vt2.is_certain:
            return _mark_uncertain(unbounded_vt1), higher_vt2 and _mark_uncertain(higher_vt2)
    return vt1, vt2


def _mark_uncertain(threshold: VentilatoryThreshold) -> VentilatoryThreshold:
    return replace(threshold, is_certain=False)


def _find_vt2(ramp: Ramp, min_vo2: float) -> VentilatoryThreshold | None:
    """Estimate VT2: the VE-VCO2 slope rises by over 15%, VE/VCO2 rises, end-tidal CO2 falls."""
    low, high = (fraction * ramp.vo2_trend[-1] for fraction in _VT2_RANGE)
    knots = _make_knots(ramp.vo2_trend, max(low, min_vo2), high)
    if not len(knots):
        return None
    prior = _compute_knot_prior(knots / ramp.vo2_trend[-1], *_VT2_PRIOR)
    vco2_trend, equivalent = ramp.vco2_trend, ramp.ve / ramp.vco2
    vco2_knots = np.interp(knots, ramp.vo2_trend, vco2_trend)
    votes = []
    if fit := fit_breakpoint(vco2_trend, equivalent * vco2_trend, vco2_trend, vco2_knots, prior):
        is_steeper = fit.slope_after > (1 + _MIN_RELATIVE_SLOPE_INCREASE) * fit.slope_before
        votes += _make_votes(ThresholdCriterion.COMPENSATION, fit, knots, is_steeper)
    # At low intensity, dead space curves these ratios and would bias the breakpoint downward.
    intensity_mask = ramp.vo2_trend >= _LOW_INTENSITY_FRACTION * ramp.vo2_trend[-1]
    ratios = {
        ThresholdCriterion.CARBON_EQUIVALENT: equivalent,
        ThresholdCriterion.END_TIDAL: -ramp.end_tidal_co2,
    }
    for criterion, ratio in ratios.items():
        valid_mask = intensity_mask & ~np.isnan(ratio)
        if valid_mask.sum() > 0.9 * intensity_mask.sum() and np.ptp(ratio[valid_mask]) > 0:
            fit = fit_breakpoint(
                vco2_trend[valid_mask],
                ratio[valid_mask],
                np.ones(valid_mask.sum()),
                vco2_knots,
                prior,
            )
            votes += _make_votes(criterion, fit, knots, fit.slope_after > 0) if fit else []
    return _combine_votes(ramp, votes)


def _find_vt1(ramp: Ramp, vt2_vo2: float | None) -> VentilatoryThreshold | None:
    """Estimate VT1 below `vt2_vo2`: VCO2, VE and their ratios to VO2 steepen."""
    peak = ramp.vo2_trend[-1]
    max_vo2 = _PLATEAU_FRACTION * peak if vt2_vo2 is None else vt2_vo2
    fit_mask = ramp.vo2_trend <= max(max_vo2, _PLATEAU_FRACTION * peak)
    fit_mask[: _find_co2_storage_end(ramp)] = False
    vo2_trend = ramp.vo2_trend[fit_mask]
    max_knot = min(_VT1_RANGE[1] * peak, max_vo2 - _MIN_THRESHOLD_SEPARATION * peak)
    knots = _make_knots(vo2_trend[vo2_trend <= max_vo2], _VT1_RANGE[0] * peak, max_knot)
    if not len(knots):
        return None
    prior, unit_scales = _compute_knot_prior(knots / peak, *_VT1_PRIOR), np.ones(len(vo2_trend))
    rer, equivalent = (ramp.vco2 / ramp.vo2)[fit_mask], (ramp.ve / ramp.vo2)[fit_mask]
    vt2_hinge = np.maximum(vo2_trend - max_vo2, 0) / peak
    drift = _compute_ventilation_drift(equivalent / rer, vo2_trend / peak, vt2_hinge)
    median_ve_vco2, mean_knot = float(np.median(equivalent / rer)), knots.mean()
    votes = []
    for criterion, y, scales, covariates, prior_scale in (
        (ThresholdCriterion.V_SLOPE, rer * vo2_trend, vo2_trend, [drift * vo2_trend], 1.0),
        (ThresholdCriterion.VENTILATION, equivalent * vo2_trend, vo2_trend, [], median_ve_vco2),
        (
            ThresholdCriterion.OXYGEN_EQUIVALENT,
            equivalent,
            unit_scales,
            [drift],
            median_ve_vco2 / mean_knot,
        ),
        (ThresholdCriterion.RER, rer, unit_scales, [drift], 1 / mean_knot),
    ):
        slope_prior = prior_scale * _SLOPE_INCREASE_PRIOR
        if fit := fit_breakpoint(
            vo2_trend, y, scales, knots, prior, [vt2_hinge, *covariates], slope_prior
        ):
            has_required_magnitude = fit.slope_after > 0
            if criterion is ThresholdCriterion.V_SLOPE:
                rise = fit.slope_after - fit.slope_before
                has_required_magnitude = (
                    fit.slope_before > _MIN_LOWER_SLOPE and rise > _MIN_SLOPE_INCREASE
                )
            votes += _make_votes(criterion, fit, knots, has_required_magnitude)
    return _combine_votes(ramp, votes)


def _find_co2_storage_end(ramp: Ramp) -> int:
    """Return the index of the early RER trough from CO2 storage, whose recovery mimics VT1."""
    rer = (ramp.vco2_trend / ramp.vo2_trend)[
        ramp.vo2_trend <= _CO2_STORAGE_FRACTION * ramp.vo2_trend[-1]
    ]
    drops = 1 - rer / np.maximum.accumulate(rer)
    if not len(rer) or drops.max() < _CO2_STORAGE_RER_DROP:
        return 0
    trough_index = int(np.argmax(drops))
    return trough_index if rer[-1] > (1 + _CO2_STORAGE_RER_RECOVERY) * rer[trough_index] else 0


def _compute_ventilation_drift(
    ve_vco2: FloatArray, relative_vo2: FloatArray, vt2_hinge: FloatArray
) -> FloatArray:
    """Return the residuals of VE/VCO2 about its trend: transient hyper- and hypoventilation."""
    design = np.column_stack(
        (relative_vo2**0, relative_vo2, relative_vo2**2, vt2_hinge, vt2_hinge**2)
    )
    return ve_vco2 - design @ np.linalg.lstsq(design, ve_vco2)[0]


def find_rer_crossing(ramp: Ramp) -> float | None:
    """Return the VO2 above which RER stays >= 1. It is too near the peak to use as a criterion."""
    below_indices = np.flatnonzero(ramp.vco2_trend < ramp.vo2_trend)
    crosses = len(below_indices) and below_indices[-1] + 1 < len(ramp.times)
    return float(ramp.vo2_trend[below_indices[-1] + 1]) if crosses else None


def _make_knots(vo2_trend: FloatArray, low: float, high: float) -> FloatArray:
    if len(vo2_trend) <= 2 * _MIN_SEGMENT_POINTS:
        return np.empty(0)
    low, high = (
        max(low, vo2_trend[_MIN_SEGMENT_POINTS]),
        min(high, vo2_trend[-_MIN_SEGMENT_POINTS - 1]),
    )
    return np.linspace(low, high, _KNOT_COUNT if high > low else 0)


def _compute_knot_prior(vo2_fractions: FloatArray, mean: float, std: float) -> FloatArray:
    return np.exp(-0.5 * ((vo2_fractions - mean) / std) ** 2)


def _make_votes(
    criterion: ThresholdCriterion,
    breakpoint_fit: BreakpointFit,
    knots: FloatArray,
    has_required_magnitude: bool,
) -> list[CriterionVote]:
    """Return a list of one vote, or an empty list if the breakpoint is within the noise."""
    mean = float(breakpoint_fit.knot_probabilities @ knots)
    std = float(np.sqrt(breakpoint_fit.knot_probabilities @ (knots - mean) ** 2))
    vote = CriterionVote(
        criterion,
        mean,
        std,
        bool(has_required_magnitude),
        breakpoint_fit.likelihood_ratio_statistic,
    )
    return [vote] if breakpoint_fit.likelihood_ratio_statistic >= _MIN_VOTE_STATISTIC else []


def _combine_votes(ramp: Ramp, votes: list[CriterionVote]) -> VentilatoryThreshold | None:
    if not any(
        vote.has_required_magnitude and vote.likelihood_ratio_statistic >= _MIN_DETECTION_STATISTIC
        for vote in votes
    ):
        return None
    peak = ramp.vo2_trend[-1]
    weights = [1 / (vote.std**2 + (_CRITERION_ERROR * peak) ** 2) for vote in votes]
    vo2 = float(np.average([vote.vo2 for vote in votes], weights=weights))
    agreeing_count = sum(
        vote.is_criterion_met and abs(vote.vo2 - vo2) <= _AGREEMENT_TOLERANCE * peak
        for vote in votes
    )
    time = float(np.interp(vo2, ramp.vo2_trend, ramp.times))
    return VentilatoryThreshold(time, vo2, tuple(votes), bool(agreeing_count >= 2))
