"""Translation of the attribute names, values and units that Curvekin itself writes into data."""

from curvekin.cohort.errors import N_
from curvekin.reporting.i18n.translation import _

_DISPLAY_NAMES = {
    "mass_kg": N_("mass (kg)"),
    "height_cm": N_("height (cm)"),
    "simulated_as": N_("simulated as"),
}
_TRANSLATABLE_TERMS = {
    N_("sex"),
    N_("female"),
    N_("male"),
    N_("age"),
    N_("year"),
    N_("years"),
    N_("month"),
    N_("week"),
    N_("day"),
    N_("visit"),
    N_("(blank)"),
    # The simulated examples
    N_("discipline"),
    N_("long distance"),
    N_("middle distance"),
    N_("recreational"),
    N_("sufficient"),
    N_("average"),
    N_("deficient"),
    N_("metropolitan"),
    N_("rising"),
    N_("rural"),
    N_("settled"),
    N_("Urban share"),
    N_("Income"),
    N_("Life expectancy"),
    N_("Schooling"),
    N_("Birth rate"),
    N_("Death rate"),
    N_("Natural growth"),
    N_("thousands"),
}


def translate_data_term(text: str) -> str:
    """Translate a known term for display, and return any other text unchanged.

    Files and settings keep the untranslated term.
    """
    if text in _DISPLAY_NAMES:
        return _(_DISPLAY_NAMES[text])
    return _(text) if text in _TRANSLATABLE_TERMS else text
