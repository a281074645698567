"""Matching of roster rows to subjects, and selection of the roster's key column."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import InputError
from curvekin.cohort.io.tables.column_roles import find_subject_columns
from curvekin.cohort.model import MASS_ATTRIBUTE, Cohort
from curvekin.cohort.vocabulary import normalize_heading

# A column wins as the key if its match count or its error is better by this factor.
_DECISIVE_RATIO = 2
_RETEST_HEADING = "athlete"
_COMPARED_ATTRIBUTES = (MASS_ATTRIBUTE, "height_cm", "age")


@dataclass(frozen=True)
class RosterCandidate:
    """A subject that a roster row can refer to.

    `index` is its position in the cohort, or None if its file was removed. `names` starts with its
    displayed name. `file_names` are tried after every candidate's `names`. Among candidates of the
    same name, the lowest `priority` gets the row.
    """

    index: int | None
    names: tuple[str, ...]
    file_names: tuple[str, ...] = ()
    priority: int = 0


@dataclass(frozen=True)
class RowMatches:
    """`rows` maps subject indices to row indices. The sets hold indices of unused rows."""

    rows: dict[int, int]
    ambiguous_rows: set[int]
    removed_rows: set[int]


def match_rows(candidates: Sequence[RosterCandidate], row_names: Sequence[str]) -> RowMatches:
    """Match by name, then by file name, then by a number that one row and one subject share.

    >>> names = ["01", "02", "2", "x4"]
    >>> subjects = [RosterCandidate(index, (name,)) for index, name in enumerate(names)]
    >>> match_rows(subjects, ["1.0", "2", "y4"]).rows
    {2: 1, 0: 0}
    """
    matches = RowMatches({}, set(), set())

    def assign_rows(keys: Mapping[int, str], by_key: Mapping[str, list[RosterCandidate]]) -> None:
        counts = Counter(keys.values())
        for row, key in keys.items():
            if counts[key] > 1 or not (key_candidates := by_key.get(key)):
                continue
            ranks = [
                (candidate.priority, candidate.names[0] != key) for candidate in key_candidates
            ]
            best_rank = min(ranks)
            best_indices = {
                key_candidates[i].index for i, rank in enumerate(ranks) if rank == best_rank
            }
            if None in best_indices:
                matches.removed_rows.add(row)
            elif len(best_indices) > 1:
                matches.ambiguous_rows.add(row)
            elif (index := best_indices.pop()) is not None and (
                index not in matches.rows or not best_rank[1]
            ):
                matches.rows[index] = row

    def get_unused_rows() -> dict[int, str]:
        used = {*matches.rows.values(), *matches.ambiguous_rows, *matches.removed_rows}
        return {row: name for row, name in enumerate(row_names) if name and row not in used}

    def get_unmatched() -> list[RosterCandidate]:
        return [candidate for candidate in candidates if candidate.index not in matches.rows]

    assign_rows(
        get_unused_rows(),
        _group_candidates(
            (name, candidate) for candidate in candidates for name in candidate.names
        ),
    )
    by_file_name = _group_candidates(
        (name, candidate) for candidate in get_unmatched() for name in candidate.file_names
    )
    assign_rows(get_unused_rows(), by_file_name)

    # Spreadsheets and pandas can write an integer column as `1.0`.
    names = {row: re.sub(r"[.,]0$", "", name) for row, name in get_unused_rows().items()}
    numbers = {row: _extract_number(name) for row, name in names.items()}
    decimal_rows = {number for row, number in numbers.items() if names[row].isdecimal()}
    by_number = _group_candidates(
        (number, candidate)
        for candidate in get_unmatched()
        # The displayed name can end in a counter, as in `ben (2)`.
        for name in (*(candidate.names[1:2] or candidate.names), *candidate.file_names[:1])
        if (number := _extract_number(name)) and (name.isdecimal() or number in decimal_rows)
    )
    assign_rows(numbers, by_number)
    return matches


def select_key_column(
    cohort: Cohort, columns: Mapping[str, list[str]], matches: Mapping[str, RowMatches]
) -> tuple[str, bool]:
    """Return the heading of the column that names the subjects, and whether the choice was close.

    `matches` is by heading, the likeliest first. Two numeric columns can both match, and assign
    different rows to the same subject. If no evidence separates them, `InputError` is raised.
    """
    selected, *others = sorted(matches, key=lambda heading: -len(matches[heading].rows))
    is_contested = False
    for other in others:
        rows, other_rows = matches[selected].rows, matches[other].rows
        if any(rows.get(index, row) != row for index, row in other_rows.items()):
            winner = _resolve_conflict(cohort, columns, matches, (selected, other))
            is_contested |= winner != selected or len(rows) == len(other_rows)
            selected = winner
    return selected, is_contested


def _resolve_conflict(
    cohort: Cohort,
    columns: Mapping[str, list[str]],
    matches: Mapping[str, RowMatches],
    headings: tuple[str, str],
) -> str:
    """Return the better of `headings`, of which the first has at least as many matches."""
    for heading in (heading for heading in headings if normalize_heading(heading) == "subject"):
        return heading
    first, second = headings
    first_rows, second_rows = matches[first].rows, matches[second].rows
    conflict_indices = [
        index for index, row in first_rows.items() if second_rows.get(index, row) != row
    ]
    errors = {
        heading: _compute_error(
            cohort, columns, {i: matches[heading].rows[i] for i in conflict_indices}
        )
        for heading in headings
    }
    pairs = (first, second), (second, first)
    for heading, other in pairs:
        if _DECISIVE_RATIO * errors[heading] < errors[other]:
            return heading
    if len(first_rows) >= _DECISIVE_RATIO * len(second_rows):
        return first
    # A person's number repeats for retests, while another column names the tests.
    for heading, other in pairs:
        if _has_duplicates(columns[other]) and not _has_duplicates(columns[heading]):
            return heading
    for heading in headings:
        is_subject_heading = find_subject_columns([heading]) and len(matches[heading].rows) == len(
            first_rows
        )
        if (is_subject_heading or len(matches[heading].rows) > len(second_rows)) and (
            normalize_heading(heading) != _RETEST_HEADING
        ):
            return heading
    raise InputError(diagnostics.AmbiguousRosterKey(first, second))


def _has_duplicates(values: list[str]) -> bool:
    return any(value and count > 1 for value, count in Counter(values).items())


def _compute_error(
    cohort: Cohort, columns: Mapping[str, list[str]], rows: Mapping[int, int]
) -> float:
    """Return the mean absolute difference from the cohort's masses, heights and ages, or NaN."""
    differences: list[float] = []
    for name in (name for name in _COMPARED_ATTRIBUTES if name in columns):
        roster_values = pd.to_numeric(pd.Series(columns[name]), errors="coerce").to_numpy(
            dtype=float
        )
        differences += list(
            roster_values[list(rows.values())] - cohort.get_numeric_attribute(name)[list(rows)]
        )
    return float(pd.Series(differences, dtype=float).abs().mean())


def _group_candidates(
    pairs: Iterable[tuple[str, RosterCandidate]],
) -> dict[str, list[RosterCandidate]]:
    groups = defaultdict(list)
    for key, candidate in pairs:
        groups[key].append(candidate)
    return groups


def _extract_number(name: str) -> str:
    """Return the only run of digits in `name` without leading zeros, or an empty string."""
    runs = re.findall(r"\d+", name)
    return (runs[0].lstrip("0") or "0") if len(runs) == 1 else ""
