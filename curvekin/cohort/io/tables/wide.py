"""Parsing of wide tables: one column per time, and one row per subject or subject and variable."""

from dataclasses import replace

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray
from curvekin.cohort import vocabulary
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import Diagnostic, InputError
from curvekin.cohort.io.base import UNNAMED_SUBJECT, UNNAMED_VARIABLE, ColumnRole, ReadOptions
from curvekin.cohort.io.tables.builder import (
    CohortBuilder,
    factorize_categories,
    factorize_labels,
    get_last_values,
)
from curvekin.cohort.io.tables.column_roles import (
    TimePointColumn,
    find_columns_by_name,
    find_subject_columns,
)
from curvekin.cohort.io.tables.parser import ParsedTable, report_unnamed_columns
from curvekin.cohort.io.tables.time_headings import (
    describe_time_columns,
    is_mistyped_time,
    parse_heading_times,
)
from curvekin.cohort.io.tables.variable_column import VariableColumn, parse_variable_column
from curvekin.cohort.io.values.numbers import ParsedNumbers, parse_numeric_column
from curvekin.cohort.io.values.units import find_candidate_quantities
from curvekin.cohort.limits import check_table_size
from curvekin.cohort.vocabulary import normalize_name, split_unit

_FOOTNOTE_CHARACTERS = set(":：。`*")


def parse_wide_table(
    parsed_table: ParsedTable, time_columns: list[TimePointColumn], options: ReadOptions
) -> CohortBuilder:
    """Melt a wide table into a builder with one row per subject and time."""
    time_columns, parsed = parse_heading_times(parsed_table, time_columns, options)
    times, time_indices = np.unique(parsed.values, return_inverse=True)
    observations = _parse_observations(parsed_table, [column.index for column in time_columns])
    has_observations = np.isfinite(observations.values).sum(axis=1) > 0
    if not has_observations.any():
        raise InputError(diagnostics.NoObservations())

    time_column_indices = {column.index for column in time_columns}
    other_indices = [
        index for index in range(len(parsed_table.headings)) if index not in time_column_indices
    ]
    variable_column = _find_variable_column(parsed_table, other_indices, time_columns)
    other_indices = [
        index
        for index in other_indices
        if not variable_column or index not in variable_column.column_indices
    ]
    subject_column = _select_subject_column(
        parsed_table, other_indices, has_observations, variable_column
    )
    subject_indices, subjects = _parse_subjects(
        parsed_table, subject_column, has_observations, variable_column
    )
    row_mask = subject_indices >= 0
    skipped_count = int((has_observations & ~row_mask).sum())

    notices: list[Diagnostic] = [*parsed_table.diagnostics, *parsed.diagnostics]
    notices += [diagnostics.SkippedRows(skipped_count)] if skipped_count else []
    notices += report_unnamed_columns(
        parsed_table, (index for index in other_indices if index != subject_column)
    )
    blocks = _locate_variable_blocks(time_columns, variable_column, row_mask)
    check_table_size(len(subjects) * len(times), len(blocks))
    long_subject_indices = np.arange(len(subjects)).repeat(len(times))
    builder = CohortBuilder(
        subjects, long_subject_indices, np.tile(times, len(subjects)), parsed.time_axis, notices
    )
    melted_indices = {
        parsed_table.columns[index].index
        for index in time_column_indices
        | (variable_column.column_indices if variable_column else set())
    }
    for column in (
        column for column in parsed_table.all_columns if column.index not in melted_indices
    ):
        builder.set_column_role(column, ColumnRole.IGNORED)
    if subject_column is not None:
        builder.set_column_role(parsed_table.columns[subject_column], ColumnRole.SUBJECT)
    builder.set_column_role(
        describe_time_columns(time_columns), ColumnRole.TIME, unit=parsed.time_axis.unit
    )
    for name, unit, block_rows, block_columns in blocks:
        _check_unique_subjects(subject_indices[block_rows], subjects)
        _check_unique_times(
            time_indices[block_columns], [time_columns[index] for index in block_columns]
        )
        matrix: FloatArray = np.full((len(subjects), len(times)), np.nan)
        block = observations.values[np.ix_(block_rows, block_columns)]
        matrix[np.ix_(subject_indices[block_rows], time_indices[block_columns])] = block
        unit = unit or parsed_table.units[time_columns[block_columns[0]].index]
        builder.add_pivoted_variable(
            name,
            unit,
            ParsedNumbers(matrix.ravel(), unit=observations.unit),
            options.column_overrides,
        )
    if observations.unparsable_count:
        names = ", ".join(name for name, *_ in blocks[:3])
        builder.diagnostics.append(
            diagnostics.UnparsableCells(
                observations.unparsable_count, names, observations.unparsable_example
            )
        )
    row_builder = replace(
        builder, subject_indices=subject_indices[row_mask], times=np.zeros(row_mask.sum())
    )
    for index in other_indices:
        if index != subject_column and (
            heading := parsed_table.attribute_headings.get(index, parsed_table.headings[index])
        ):
            texts, has_changes = get_last_values(
                parsed_table.get_attribute_cells(index)[row_mask], row_builder
            )
            builder.add_attribute(
                heading, [] if has_changes else texts, parsed_table.columns[index]
            )
            if is_mistyped_time(parsed_table, index, time_columns):
                builder.diagnostics.append(diagnostics.InvalidTimeHeading(heading))
    return builder


def _parse_observations(table: ParsedTable, column_indices: list[int]) -> ParsedNumbers:
    """Parse the time point columns into values of shape (n_rows, n_columns)."""
    cells = table.cells[column_indices]
    is_number = np.array([dtype.kind in "fiu" for dtype in cells.dtypes])
    values = np.empty(cells.shape)
    result = ParsedNumbers(values)
    for column_mask, dtype in ((is_number, float), (~is_number, object)):
        if column_mask.any():
            flat = pd.Series(cells.loc[:, column_mask].to_numpy(dtype=dtype).ravel(), dtype=dtype)
            parsed = parse_numeric_column(flat, table.decimal)
            values[:, column_mask] = parsed.values.reshape(len(cells), -1)
            example = parsed.unparsable_example or result.unparsable_example
            result = ParsedNumbers(
                values, result.unparsable_count + parsed.unparsable_count, example, parsed.unit
            )
    return result


def _find_variable_column(
    table: ParsedTable, other_indices: list[int], time_columns: list[TimePointColumn]
) -> VariableColumn | None:
    """Find the column of variable names, by its heading or by known quantities in its cells."""
    if time_columns[0].variable != UNNAMED_VARIABLE:
        return None
    named_indices = find_columns_by_name(table.headings, vocabulary.VARIABLE_NAMES)
    for index in named_indices or other_indices:
        names = factorize_categories(table.cells[index])[1]
        known_count = sum(bool(find_candidate_quantities(*split_unit(name))) for name in names)
        if names and (named_indices or (known_count > 1 and 2 * known_count >= len(names))):
            return parse_variable_column(table, index)
    return None


def _select_subject_column(
    table: ParsedTable,
    other_indices: list[int],
    has_observations: BoolArray,
    variable_column: VariableColumn | None,
) -> int | None:
    """Select the most likely nonempty subject column. Unnamed and row number columns rank last."""
    named_indices = [
        index for index in find_subject_columns(table.headings) if index in other_indices
    ]
    counter_indices = find_columns_by_name(table.headings, vocabulary.ROW_NUMBER_NAMES)
    other_indices = [index for index in other_indices if index not in table.attribute_headings]
    by_likelihood = sorted(
        other_indices, key=lambda index: index in counter_indices or not table.headings[index]
    )
    nonempty_indices = [
        index
        for index in [*named_indices, *by_likelihood]
        if table.cells[index][has_observations].notna().any()
    ]
    if variable_column or not nonempty_indices:
        return next(iter(nonempty_indices), None)
    # `region` may be shared by several subjects, and so may a first column of labels.
    candidates = [index for index in nonempty_indices if index in named_indices] or nonempty_indices
    unique_indices = (
        index for index in candidates if table.cells[index][has_observations].dropna().is_unique
    )
    return next(unique_indices, nonempty_indices[0])


def _parse_subjects(
    table: ParsedTable,
    column_index: int | None,
    has_observations: BoolArray,
    variable_column: VariableColumn | None,
) -> tuple[IntArray, list[str]]:
    """Return each row's subject index (-1 for totals and footnotes) and the subject names."""
    if column_index is None and variable_column:
        return np.where(has_observations & (variable_column.codes >= 0), 0, -1), [UNNAMED_SUBJECT]
    if column_index is None:
        subject_indices = np.where(has_observations, np.cumsum(has_observations) - 1, -1)
        return subject_indices, [str(index + 1) for index in range(has_observations.sum())]
    codes, names = factorize_labels(
        table.cells[column_index].ffill() if variable_column else table.cells[column_index]
    )
    excluded_names = {
        normalize_name(table.headings[column_index]),
        *vocabulary.SUMMARY_ROW_NAMES,
    } - {""}
    row_mask = np.array([normalize_name(name) not in excluded_names for name in names] + [False])[
        codes
    ]
    row_mask &= variable_column.codes >= 0 if variable_column else True
    if not (row_mask & has_observations).any():
        raise InputError(diagnostics.NoSubjectColumn())
    # Rows after the last observation are footnotes, unless their names resemble the other names.
    observed_names = [names[code] for code in codes[row_mask & has_observations]]
    max_length, footnote_characters = (
        max(map(len, observed_names)),
        _FOOTNOTE_CHARACTERS - set("".join(observed_names)),
    )
    is_footnote_like = [
        len(name) > max_length + 1 or not footnote_characters.isdisjoint(name) for name in names
    ]
    is_footnote = np.array([*is_footnote_like, False])[codes]
    is_footnote[: np.flatnonzero(row_mask & has_observations)[-1] + 1] = False
    row_mask &= ~np.logical_or.accumulate(is_footnote)
    subject_indices = np.full(len(codes), -1)
    subject_indices[row_mask], used_codes = pd.factorize(codes[row_mask])
    return subject_indices, [names[code] for code in used_codes]


def _locate_variable_blocks(
    time_columns: list[TimePointColumn], variable_column: VariableColumn | None, row_mask: BoolArray
) -> list[tuple[str, str, IntArray, IntArray]]:
    """Return each variable's name, unit, row indices and indices into `time_columns`."""
    if variable_column:
        rows_by_code = (
            pd.Series(row_mask).groupby(np.where(row_mask, variable_column.codes, -1)).indices
        )
        return [
            (name, unit, np.asarray(rows_by_code[code]), np.arange(len(time_columns)))
            for code, (name, unit) in enumerate(variable_column.variables)
            if code in rows_by_code
        ]
    columns: dict[str, list[int]] = {}
    for index, column in enumerate(time_columns):
        columns.setdefault(column.variable.casefold(), []).append(index)
    return [
        (
            *split_unit(time_columns[indices[0]].variable),
            np.flatnonzero(row_mask),
            np.array(indices),
        )
        for indices in columns.values()
    ]


def _check_unique_subjects(subject_indices: IntArray, subjects: list[str]) -> None:
    repeated = np.flatnonzero(np.bincount(subject_indices) > 1)
    if len(repeated):
        name = subjects[repeated[0]]
        raise InputError(
            diagnostics.DuplicateSubject(name) if name else diagnostics.NoSubjectColumn()
        )


def _check_unique_times(time_indices: IntArray, columns: list[TimePointColumn]) -> None:
    repeated = pd.Series(time_indices).duplicated().to_numpy()
    if repeated.any():
        raise InputError(diagnostics.DuplicateTimeColumn(columns[repeated.argmax()].time))
