"""User-entered subject attributes, which take precedence over data files and rosters."""

from collections.abc import Mapping

from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import Diagnostic
from curvekin.cohort.io.values.numbers import format_number, parse_number
from curvekin.cohort.model import MASS_ATTRIBUTE, Cohort
from curvekin.cohort.vocabulary import SEX_BY_ALIAS, normalize_name

ATTRIBUTE_RANGES = {MASS_ATTRIBUTE: (0.2, 650.0), "height_cm": (20.0, 280.0), "age": (0.0, 130.0)}


def apply_attribute_overrides(
    cohort: Cohort, overrides: Mapping[tuple[str, str], str]
) -> tuple[Cohort, tuple[Diagnostic, ...]]:
    """Apply `overrides`, keyed by (subject, attribute), and report out-of-range values.

    As in a roster, an empty value leaves the existing value unchanged.
    """
    subject_indices = {subject: index for index, subject in enumerate(cohort.subjects)}
    columns = cohort.get_attribute_lists()
    notices = list[Diagnostic]()
    for (subject, name), text in overrides.items():
        if subject not in subject_indices or not text:
            continue
        if name in ATTRIBUTE_RANGES:
            if cause := check_range(subject, text, *ATTRIBUTE_RANGES[name]):
                notices.append(cause)
                continue
            text = format_number(parse_number(text, "."))
        column = columns.setdefault(name, [""] * len(subject_indices))
        column[subject_indices[subject]] = (
            _match_sex_spelling(column, text) if name.casefold() == "sex" else text
        )
    return cohort.replace_attributes(columns), tuple(notices)


def check_range(subject: str, text: str, low: float, high: float) -> Diagnostic | None:
    """Return a diagnostic unless `text` is a number in [`low`, `high`], with either separator."""
    is_valid = low <= parse_number(text, ".") <= high
    return None if is_valid else diagnostics.InvalidAttributeValue(subject, text, low, high)


def _match_sex_spelling(existing_values: list[str], sex: str) -> str:
    """Return the spelling of `sex` that `existing_values` uses, or else the canonical one.

    >>> [_match_sex_spelling(*args) for args in ((["M", "F"], "female"), ([""], "w"), (["M"], "x"))]
    ['F', 'female', 'x']
    """
    if normalize_name(sex) not in SEX_BY_ALIAS:
        return sex
    canonical = SEX_BY_ALIAS[normalize_name(sex)]
    return next(
        (
            value
            for value in existing_values
            if SEX_BY_ALIAS.get(normalize_name(value)) == canonical
        ),
        canonical,
    )
