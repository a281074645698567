"""Determines which analyses contain no user data, so that sessions may share their results."""

import math
from dataclasses import replace

from curvekin.analyses.settings.fields import BooleanDomain, ChoiceDomain, RangeDomain
from curvekin.analyses.settings.schema import SETTING_DECLARATIONS, Settings
from curvekin.analyses.spec import AnalysisSpec

_MAX_SLIDER_STEPS = 1_000


def is_public(spec: AnalysisSpec) -> bool:
    """Return whether `spec` is a bundled example changed only by menus, switches and sliders."""
    if spec.example is None:
        return False
    defaults = spec.initial_settings
    return replace(spec, settings=Settings()) == AnalysisSpec(example=spec.example) and all(
        (value := getattr(spec.settings, name)) == getattr(defaults, name)
        or _is_selectable_value(setting.domain, value)
        for name, setting in SETTING_DECLARATIONS.items()
    )


def _is_selectable_value(domain: object, value: float | None) -> bool:
    if value is not None and isinstance(domain, RangeDomain):
        step_count = (value - domain.low) / domain.step
        is_slider = (domain.high - domain.low) / domain.step <= _MAX_SLIDER_STEPS
        return is_slider and math.isclose(step_count, round(step_count), rel_tol=1e-14)
    return value is None or isinstance(domain, ChoiceDomain | BooleanDomain)
