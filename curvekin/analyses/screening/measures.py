"""Declarations of an exercise test's measures. Each name is a column of the exported table."""

from dataclasses import dataclass

from curvekin.cohort.errors import N_

THRESHOLDS = {"vt1": N_("VT1"), "vt2": N_("VT2")}

# Pseudo-channel for measures that require the body mass
MASS = "mass"
GAS_CHANNELS = ("vo2", "vco2", "ve")


@dataclass(frozen=True)
class Measure:
    """Label, unit, input channels and display precision of a measure.

    A measure with `is_at_peak` is unaffected by a fault earlier in the test. `relative_noise` is
    its day-to-day coefficient of variation (DeCato 2018), where known.
    """

    label: str
    unit: str
    required_channels: tuple[str, ...]
    decimals: int = 0
    is_at_peak: bool = False
    relative_noise: float | None = None


_THRESHOLD_MEASURES = {
    "ml_min": Measure(N_("VO₂"), "mL/min", ("vo2",), relative_noise=0.1),
    "ml_kg_min": Measure(N_("VO₂ per kg"), "mL/kg/min", ("vo2", MASS), 1, relative_noise=0.1),
    "percent_of_peak": Measure(N_("Share of peak"), "%", ("vo2",)),
    "time_s": Measure(N_("Time since the start"), "s", ()),
    "hr_bpm": Measure(N_("Heart rate"), "bpm", ("hr",)),
    "speed_km_h": Measure(N_("Speed"), "km/h", ("speed",), 1),
    "power_w": Measure(N_("Power"), "W", ("power",)),
}
THRESHOLD_MEASURE_SUFFIXES = tuple(_THRESHOLD_MEASURES)

MEASURES = {
    "vo2peak_ml_kg_min": Measure(N_("VO₂peak per kg"), "mL/kg/min", ("vo2", MASS), 1, True, 0.05),
    "vo2peak_ml_min": Measure(N_("VO₂peak"), "mL/min", ("vo2",), 0, True, 0.05),
    "hr_peak_bpm": Measure(N_("Peak heart rate"), "bpm", ("hr",), 0, True),
    "rer_peak": Measure(N_("Peak RER"), "", ("vo2", "vco2"), 2, True),
    "ve_peak_l_min": Measure(N_("Peak ventilation"), "L/min", ("ve",), 0, True),
    "speed_peak_km_h": Measure(N_("Peak speed"), "km/h", ("speed",), 1, True),
    "power_peak_w": Measure(N_("Peak power"), "W", ("power",), 0, True),
    "duration_s": Measure(N_("Duration"), "s", ()),
    "speed_at_vo2max_km_h": Measure(N_("Speed at VO₂max"), "km/h", ("speed", "vo2"), 1, True),
    "power_at_vo2max_w": Measure(N_("Power at VO₂max"), "W", ("power", "vo2"), 0, True),
    "time_to_vo2max_s": Measure(N_("Time to VO₂max"), "s", ("vo2",), 0, True),
    "time_at_vo2max_s": Measure(N_("Time at VO₂max"), "s", ("vo2",), 0, True),
    "o2_pulse_ml": Measure(N_("O₂ pulse"), "mL/beat", ("vo2", "hr"), 1, True),
    "economy_ml_kg_km": Measure(N_("Running economy"), "mL/kg/km", ("speed", "vo2", MASS)),
    "economy_speed_km_h": Measure(N_("Speed of that stage"), "km/h", ("speed", "vo2", MASS), 1),
    **{
        f"{name}_{suffix}": measure
        for name in THRESHOLDS
        for suffix, measure in _THRESHOLD_MEASURES.items()
    },
    "ve_vco2_slope_to_vt2": Measure(N_("VE/VCO₂ slope to VT2"), "", ("vco2", "ve"), 1),
    "ve_vco2_slope_to_peak": Measure(N_("VE/VCO₂ slope to peak"), "", ("vco2", "ve"), 1),
    "oues_ml_min": Measure(N_("OUES"), "mL/min", ("vo2", "ve")),
}
