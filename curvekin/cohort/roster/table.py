"""Reading and joining of a roster: one row per subject, with mass, sex, age and labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from curvekin.cohort import vocabulary
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import Diagnostic, InputError
from curvekin.cohort.io.base import ReadOptions
from curvekin.cohort.io.tables.builder import factorize_labels
from curvekin.cohort.io.tables.column_roles import find_subject_columns
from curvekin.cohort.io.tables.header import find_untimed_header
from curvekin.cohort.io.tables.parser import ParsedTable, parse_table
from curvekin.cohort.io.text_extraction import extract_delimited_texts
from curvekin.cohort.io.values.numbers import format_number, is_missing_cell
from curvekin.cohort.model import MASS_ATTRIBUTE, Cohort
from curvekin.cohort.roster.matching import RosterCandidate, match_rows, select_key_column
from curvekin.cohort.vocabulary import SEX_BY_ALIAS, normalize_name

# (attribute name, accepted headings, conversion factors by unit)
_NUMERIC_ATTRIBUTES: tuple[tuple[str, list[str], dict[str, float]], ...] = (
    (MASS_ATTRIBUTE, vocabulary.MASS_NAMES, vocabulary.KILOGRAMS_PER_UNIT),
    ("height_cm", vocabulary.HEIGHT_NAMES, vocabulary.CENTIMETERS_PER_UNIT),
    ("age", vocabulary.AGE_NAMES, {}),
)


@dataclass(frozen=True)
class Roster:
    """Text columns by attribute name. `key_headings` lists the candidate subject columns."""

    columns: dict[str, list[str]]
    key_headings: tuple[str, ...]
    diagnostics: tuple[Diagnostic, ...] = ()


def read_roster(content: bytes, options: ReadOptions, sheet_name: str = "") -> Roster:
    """Read a roster from a text file, or from `sheet_name` or else a workbook's first sheet."""
    options = replace(options, column_overrides=())  # overrides apply only to data files
    source = max(
        extract_delimited_texts(content, options),
        key=lambda source: source.sheet_name == sheet_name,
    )
    table = parse_table(source, find_untimed_header(source), options)
    columns: dict[str, list[str]] = {}
    notices = list(table.diagnostics)
    keys = {index: table.headings[index] for index in (*find_subject_columns(table.headings), 0)}
    for index in range(len(table.headings)):
        if index in keys:
            columns.setdefault(keys[index], _get_cell_texts(table.cells[index]))
        elif table.headings[index]:
            columns.setdefault(*_parse_attribute(table, index, notices))
    return Roster(columns, tuple(keys.values()), tuple(notices))


def has_varying_demographics(roster: Roster) -> bool:
    """Return whether mass, sex, age or height varies between rows, unlike in a single test."""
    names = {"sex", *(name for name, *_ in _NUMERIC_ATTRIBUTES)} & roster.columns.keys()
    return any(len(set(roster.columns[name])) > 1 for name in names)


def is_plausible_roster(roster: Roster) -> bool:
    """Return whether a key has unique names, and a subject heading or varying demographics."""
    has_demographics = has_varying_demographics(roster)
    keys = (key for key in roster.key_headings if has_demographics or find_subject_columns([key]))
    name_lists = ([name for name in roster.columns[key] if name] for key in keys)
    return any(len(set(names)) == len(names) for names in name_lists)


def _get_cell_texts(column: pd.Series) -> list[str]:
    codes, names = factorize_labels(column)
    return [names[code] if code >= 0 else "" for code in codes]


def _parse_attribute(
    table: ParsedTable, column_index: int, notices: list[Diagnostic]
) -> tuple[str, list[str]]:
    """Parse a column to the attribute name and unit that the cart readers use."""
    name, unit = table.get_name_and_unit(column_index)
    for attribute, headings, factors in _NUMERIC_ATTRIBUTES:
        if normalize_name(name) in headings:
            numbers = table.parse_numbers(column_index)
            if numbers.unparsable_count:
                notices.append(
                    diagnostics.UnparsableCells(
                        numbers.unparsable_count, name, numbers.unparsable_example
                    )
                )
            if attribute == MASS_ATTRIBUTE and (unit or numbers.unit) not in factors:
                notices.append(diagnostics.UnknownUnit(table.headings[column_index]))
                break
            amounts = (numbers.values * factors.get(unit or numbers.unit, 1.0)).round(3)
            return attribute, list(map(format_number, amounts))
    texts = [
        "" if is_missing_cell(text) else text
        for text in _get_cell_texts(table.get_attribute_cells(column_index))
    ]
    if normalize_name(name) in vocabulary.SEX_NAMES:
        return "sex", [SEX_BY_ALIAS.get(normalize_name(text), text) for text in texts]
    return table.headings[column_index], texts


def join_roster(
    cohort: Cohort, roster: Roster, candidates: Sequence[RosterCandidate] = ()
) -> tuple[Cohort, tuple[Diagnostic, ...]]:
    """Overwrite the cohort's attributes with the roster's nonblank values.

    Without `candidates`, rows are matched against the displayed names alone.
    """
    candidates = candidates or [
        RosterCandidate(i, (name,)) for i, name in enumerate(cohort.subjects)
    ]
    by_key = {key: match_rows(candidates, roster.columns[key]) for key in roster.key_headings}
    key, is_contested = select_key_column(cohort, roster.columns, by_key)
    matches, names = by_key[key], roster.columns[key]
    rows, name_counts = matches.rows, Counter(names)
    for subject in (subject for subject in cohort.subjects if name_counts[subject] > 1):
        raise InputError(diagnostics.DuplicateSubject(subject))
    unused_row_notices = [
        diagnostic_type(len(indices), tuple(names[row] for row in sorted(indices)))
        for diagnostic_type, indices in (
            (diagnostics.AmbiguousRosterRows, matches.ambiguous_rows),
            (diagnostics.RosterRowsOfRemovedFiles, matches.removed_rows),
        )
        if indices
    ]
    if not rows:
        raise InputError(
            next(iter(unused_row_notices), diagnostics.NoRosterMatches(cohort.subjects[0]))
        )
    columns = cohort.get_attribute_lists()
    spellings = {name.casefold(): name for name in columns}
    for name, texts in roster.columns.items():
        if name and name != key and any(texts):
            column = columns.setdefault(
                spellings.get(name.casefold(), name), [""] * len(cohort.subjects)
            )
            for subject_index, row in rows.items():
                column[subject_index] = texts[row] or column[subject_index]
    used_rows = {*rows.values(), *matches.ambiguous_rows, *matches.removed_rows}
    unmatched_names = tuple(name for row, name in enumerate(names) if name and row not in used_rows)
    unmatched_subjects = tuple(
        name for index, name in enumerate(cohort.subjects) if index not in rows
    )
    notices = [*unused_row_notices, *roster.diagnostics]
    notices += [diagnostics.RosterKeySelected(key)] if is_contested else []
    notices += (
        [diagnostics.UnmatchedRosterRows(len(unmatched_names), unmatched_names)]
        if unmatched_names
        else []
    )
    notices += (
        [diagnostics.NotInRoster(len(unmatched_subjects), unmatched_subjects)]
        if unmatched_subjects
        else []
    )
    return cohort.replace_attributes(columns), tuple(notices)
