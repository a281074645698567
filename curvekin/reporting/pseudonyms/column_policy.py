"""Classification of each column of a pseudonymized export as kept, withheld or renamed.

Recognized columns are kept by default, and the settings can keep or withhold any column.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

import numpy as np

from curvekin.analyses.settings.schema import Settings
from curvekin.cohort.identifiers.headings import (
    is_identifier_heading,
    is_measurement_word,
    is_number_word,
    is_unambiguous_measurement,
    is_unit,
)
from curvekin.cohort.identifiers.values import has_identifier_format, is_identifier_column
from curvekin.cohort.io.tables.column_roles import find_subject_columns, is_outcome_heading
from curvekin.cohort.merge.pipeline import MergeResult
from curvekin.cohort.model import Cohort, Variable
from curvekin.cohort.vocabulary import QUANTITIES, TIME_UNITS, find_quantity, tokenize_heading
from curvekin.reporting.pseudonyms.allowlist import (
    is_allowlisted_attribute,
    is_allowlisted_value,
    is_role_word,
)
from curvekin.reporting.pseudonyms.redaction import REDACTED, Redactor

# Columns that each hold one person share a quantity, so their medians are within this factor.
_MAX_MEDIAN_RATIO = 1.5
_NAME_PREFIXES = frozenset("by dr prof mr mrs herr frau".split())
_HAN_NAME = re.compile(r"[\u3400-\u9fff]{2,3}")


class ColumnTreatment(StrEnum):
    """How a pseudonymized export treats a column."""

    KEPT = "kept"
    WITHHELD = "withheld"
    # A curve whose values are kept under a neutral heading
    RENAMED = "renamed"


@dataclass(frozen=True)
class ColumnDecision:
    """The treatment of one column. A withheld column has an `exported_name` too."""

    name: str
    is_curve: bool
    default: ColumnTreatment
    treatment: ColumnTreatment
    exported_name: str


@dataclass(frozen=True)
class ColumnPolicy:
    """The decision for each column, and a redactor of subject names and withheld cells."""

    decisions: tuple[ColumnDecision, ...]
    redactor: Redactor

    @classmethod
    def build(
        cls,
        merge_result: MergeResult,
        new_subjects: Cohort | None,
        settings: Settings,
        pseudonyms: Mapping[str, str],
    ) -> ColumnPolicy:
        """Classify the columns. `pseudonyms` covers all subjects, including new ones."""
        assert merge_result.cohort is not None
        cohort, cells = merge_result.cohort, merge_result.cohort.get_attribute_lists()
        requested = {
            **dict.fromkeys(
                resolve_headings(settings.keep_columns, merge_result), ColumnTreatment.KEPT
            ),
            **dict.fromkeys(
                resolve_headings(settings.withhold_columns, merge_result), ColumnTreatment.WITHHELD
            ),
        }
        unrecognized = {name for name in cells if not is_allowlisted_attribute(name, cells[name])}

        new_subject_cells = {
            cell
            for name, column in (new_subjects.get_attribute_lists() if new_subjects else {}).items()
            if not is_allowlisted_attribute(name, column)
            for cell in column
        }

        def build_redactor(names: Iterable[str]) -> Redactor:
            member_cells = {cell for name in names for cell in cells[name]}
            return Redactor.build(pseudonyms, member_cells | new_subject_cells)

        # The defaults are independent of the requests, so that each request affects only its
        # column.
        redactor = build_redactor(unrecognized)
        defaults = {
            (name, False): ColumnTreatment.WITHHELD
            if name in unrecognized or _mentions_person(name, cells[name], redactor)
            else ColumnTreatment.KEPT
            for name in cells
        }
        defaults |= {
            (name, True): treatment
            for name, treatment in _classify_curves(merge_result, redactor).items()
        }
        decisions = []
        for (name, is_curve), default in defaults.items():
            treatment = requested.get(name, default)
            if treatment is ColumnTreatment.KEPT:
                exported_name = name
            elif default is ColumnTreatment.RENAMED:
                exported_name = _create_alias(cohort, name)
            else:
                exported_name = redact_heading(name, redactor)
            decisions.append(ColumnDecision(name, is_curve, default, treatment, exported_name))
        withheld = {name for name in cells if requested.get(name) is ColumnTreatment.WITHHELD}
        withheld |= unrecognized - requested.keys()
        return cls(
            tuple(decisions), redactor if withheld == unrecognized else build_redactor(withheld)
        )

    def select_decisions(self, treatment: ColumnTreatment) -> list[ColumnDecision]:
        """Return the decisions that have `treatment`."""
        return [decision for decision in self.decisions if decision.treatment is treatment]


def resolve_headings(headings: Iterable[str] | None, merge_result: MergeResult) -> set[str]:
    """Resolve `headings`, as spelled in a file or normalized, to attribute and curve names."""
    if not headings or merge_result.cohort is None:
        return set()
    names = {*merge_result.cohort.variable_names, *map(str, merge_result.cohort.attributes)}
    spellings = [(name, name) for name in names]
    for column in (column for file in merge_result.files for column in file.columns):
        spellings += [(column.heading, column.name), (column.heading, column.heading)]
        spellings.append((column.heading, f"{column.name} ({column.unit})"))
    requested = {heading.strip().casefold() for heading in headings}
    return {name for heading, name in spellings if heading.casefold() in requested} & names


def redact_heading(heading: str, redactor: Redactor) -> str:
    """Redact names in `heading`, which can be a data cell if a roster has no header row."""
    if _is_known_heading(heading):
        return heading
    return REDACTED if _is_full_name(heading) else redactor.redact_text(heading)


def _is_known_word(word: str) -> bool:
    return (
        is_measurement_word(word)
        or is_number_word(word)
        or is_role_word(word)
        or is_allowlisted_value(word)
        or is_identifier_heading(word)
        or is_outcome_heading(word)
        or (word in TIME_UNITS and word != "min")  # also a given name
        or bool(find_subject_columns([word]))
    )


def _is_known_heading(heading: str) -> bool:
    """Return whether all words are known. Han text has no word boundaries, so it fails."""
    words = re.findall(r"[^\W_]+", heading.casefold())
    return heading in QUANTITIES or (
        heading.isascii() and all(_is_known_word(word) or is_unit(word) for word in words)
    )


def _is_full_name(heading: str) -> bool:
    """Return whether `heading` has two unknown capitalized words in a row, or attributes a person.

    >>> [_is_full_name(text) for text in ("Anna Berg HR", "Berg, A.", "seen_by_berg", "Serum Zinc")]
    [True, True, True, False]
    """
    words = re.split(r"[ ,._-]+", heading.strip(" ."))

    def is_unknown(word: str) -> bool:
        return word.replace("'", "").isalpha() and not (
            word[1:] and _is_known_word(word.casefold())
        )

    return not is_identifier_heading(heading) and any(
        is_unknown(second)
        and (
            first.casefold() in _NAME_PREFIXES
            or (is_unknown(first) and first.istitle() and second.istitle())
        )
        for first, second in pairwise(words)
    )


def _mentions_person(heading: str, cells: Iterable[str], redactor: Redactor) -> bool:
    texts = (cell for cell in set(cells) if re.search(r"[^\W\d_]", cell))
    return redact_heading(heading, redactor) != heading or any(
        not is_allowlisted_value(text) and redactor.redact_text(text) != text for text in texts
    )


def _classify_curves(merge_result: MergeResult, redactor: Redactor) -> dict[str, ColumnTreatment]:
    assert merge_result.cohort is not None
    cohort = merge_result.cohort
    declared = {
        column.name
        for file in merge_result.files
        for column in file.columns
        if column.is_overridden
    }
    person_columns = _find_person_columns(cohort)

    def classify_curve(variable: Variable, values: np.ndarray) -> ColumnTreatment:
        name, unit = variable.name, variable.unit
        heading = f"{name} ({unit})" if unit else name
        is_measurement = name in declared or is_unambiguous_measurement(heading)
        if not is_measurement and (
            has_identifier_format(values)
            or is_identifier_column(heading, cohort.subject_indices, values)
        ):
            return ColumnTreatment.WITHHELD
        has_name = name in person_columns or redact_heading(name, redactor) != name
        return ColumnTreatment.RENAMED if has_name else ColumnTreatment.KEPT

    return {
        variable.name: classify_curve(variable, values)
        for variable, values in cohort.values_by_variable.items()
    }


def _find_person_columns(cohort: Cohort) -> set[str]:
    """Return the curves whose headings contain a person's name.

    A name is inferred where headings differ only in name-like text and the values are similar, as
    in `time, Anna, Ben` or `HR Anna, HR Ben`.
    """

    def is_name_like(text: str) -> bool:
        if re.search(r"[\u3400-\u9fff]", text):
            return bool(_HAN_NAME.fullmatch(text))
        is_caseless = text.upper() == text.lower()
        is_cased_as_name = text.istitle() or is_caseless or len(cohort.subjects) == 1
        return len(text) > 1 and is_cased_as_name and not re.search(r"\d", text)

    unknown_texts, medians_by_quantity = {}, defaultdict[str, dict[str, float]](dict)
    for name in cohort.variable_names:
        words = re.findall(r"[^\W_]+", name)
        known = [word for word in words if any(map(_is_known_word, tokenize_heading(word)))]
        text = " ".join(word for word in words if word not in known)
        if is_name_like(text) and not find_quantity(name):
            unknown_texts[name] = text
            median = float(np.nanmedian(np.abs(cohort.get_values(name))))
            medians_by_quantity[" ".join(known).casefold()][text] = median
    person_names = {
        text
        for medians in medians_by_quantity.values()
        for low, high in pairwise(sorted(medians, key=medians.__getitem__))
        if medians[high] <= _MAX_MEDIAN_RATIO * medians[low]
        for text in (low, high)
    }
    return {name for name, text in unknown_texts.items() if text in person_names}


def _create_alias(cohort: Cohort, name: str) -> str:
    alias = f"variable_{cohort.variable_names.index(name) + 1}"
    while alias in cohort.variable_names:
        alias += "_"
    return alias
