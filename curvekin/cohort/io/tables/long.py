"""Parsing of long-format tables: one row per observation time, for one or more subjects."""

from dataclasses import replace

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import IntArray
from curvekin.cohort import vocabulary
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import InputError
from curvekin.cohort.io.base import UNNAMED_SUBJECT, ColumnRole, ReadOptions
from curvekin.cohort.io.tables import cpet
from curvekin.cohort.io.tables.builder import (
    CohortBuilder,
    factorize_categories,
    get_last_values,
    normalize_category,
)
from curvekin.cohort.io.tables.column_roles import (
    find_columns_by_name,
    find_subject_columns,
    is_outcome_heading,
)
from curvekin.cohort.io.tables.parser import ParsedTable, report_unnamed_columns
from curvekin.cohort.io.tables.subject_column import find_subject_id, find_subjects
from curvekin.cohort.io.tables.time_column import (
    combine_days_and_times,
    find_rows_with_time,
    find_times,
)
from curvekin.cohort.io.tables.variable_column import parse_variable_column
from curvekin.cohort.io.values.numbers import ParsedNumbers, format_number, parse_numeric_column
from curvekin.cohort.io.values.units import find_candidate_quantities
from curvekin.cohort.limits import check_table_size
from curvekin.cohort.row_alignment import align_rows, scatter_values
from curvekin.cohort.vocabulary import normalize_heading

_BOOLEAN_WORDS = set("yes no true false ja nein 是 否".split())
_DUPLICATE_FRACTION_THRESHOLD = 0.2


def parse_long_table(table: ParsedTable, options: ReadOptions) -> CohortBuilder:
    """Assign a role to each column of a long table, and collect its values in a builder."""
    is_exercise_test = cpet.has_vo2_heading(table.headings)
    if is_exercise_test:
        table = cpet.apply_cpet_aliases(table)
        options = replace(options, short_times=options.short_times or "mm:ss")
    table, builder, used_indices = _initialize_builder(table, options)
    if builder.subjects == [UNNAMED_SUBJECT]:
        builder.subject_id = find_subject_id(table, is_exercise_test=is_exercise_test)
    for index in cpet.extract_phase_markers(builder, table) if is_exercise_test else ():
        used_indices.add(index)
        builder.set_column_role(replace(table.columns[index], is_fixed=True), ColumnRole.ATTRIBUTE)
    for index, heading in table.attribute_headings.items():
        builder.add_attribute(
            heading,
            get_last_values(table.get_attribute_cells(index), builder)[0],
            table.columns[index],
        )
    remaining_indices = sorted(
        set(range(len(table.headings))) - used_indices - set(table.attribute_headings)
    )
    builder.diagnostics += report_unnamed_columns(table, remaining_indices)
    empty_headings = [
        table.headings[index]
        for index in remaining_indices
        if table.headings[index] and table.cells[index].isna().all()
    ]
    if empty_headings and not is_exercise_test:  # carts also export unused channels
        builder.diagnostics.append(diagnostics.EmptyColumns(tuple(empty_headings)))
    _add_columns(
        builder, table, [index for index in remaining_indices if table.headings[index]], options
    )
    return builder


def _initialize_builder(
    table: ParsedTable, options: ReadOptions
) -> tuple[ParsedTable, CohortBuilder, set[int]]:
    """Return the rows with a subject and time, their builder, and the columns used."""
    time_indices, times = find_times(table, options)
    has_time, skipped_count = find_rows_with_time(table, time_indices[0], times.values)
    if not has_time.all():
        table, times = table.select_rows(has_time), replace(times, values=times.values[has_time])
    pair_indices = _find_variable_value_columns(table)
    variable_codes = factorize_categories(table.cells[pair_indices[0]])[0] if pair_indices else None
    subject_column, subject_indices, subjects = find_subjects(
        table,
        {*time_indices, *pair_indices, *table.attribute_headings},
        times.values,
        variable_codes,
    )
    if not (has_subject := subject_indices >= 0).all():
        skipped_count += int((~has_subject).sum())
        table, times = (
            table.select_rows(has_subject),
            replace(times, values=times.values[has_subject]),
        )
        subject_indices = subject_indices[has_subject]
    is_named_time = (
        normalize_heading(table.headings[time_indices[0]]) in vocabulary.ELAPSED_TIME_UNITS
    )
    if len(subjects) == len(subject_indices) > 1 and not is_named_time:
        raise InputError(diagnostics.NoTimeColumn(tuple(filter(None, table.headings))))  # a roster
    times, day_indices = combine_days_and_times(table, times, subject_indices, options)
    used_indices = {
        *time_indices,
        *day_indices,
        *([] if subject_column is None else [subject_column]),
    }
    if len(subjects) == 1 and (
        subject_column is None or table.headings[subject_column] != "subject"
    ):
        subjects = [UNNAMED_SUBJECT]
        used_indices.update(
            set(find_columns_by_name(table.headings, vocabulary.PERSONAL_NAMES)) - set(pair_indices)
        )
    notices = [
        *table.diagnostics,
        *times.diagnostics,
        *([diagnostics.SkippedRows(skipped_count)] if skipped_count else []),
    ]
    builder = CohortBuilder(subjects, subject_indices, times.values, times.time_axis, notices)
    for column in table.all_columns:
        builder.set_column_role(column, ColumnRole.IGNORED)
    for index in (*time_indices, *day_indices):
        builder.set_column_role(table.columns[index], ColumnRole.TIME, unit=times.time_axis.unit)
    if subject_column is not None and subjects != [UNNAMED_SUBJECT]:
        builder.set_column_role(table.columns[subject_column], ColumnRole.SUBJECT)
    builder.columns_may_be_subjects = subject_column is None
    return table, builder, used_indices


def _find_variable_value_columns(table: ParsedTable) -> tuple[int, ...]:
    """Return the indices of the `variable` and `value` columns, or an empty tuple."""
    value_indices = find_columns_by_name(table.headings, vocabulary.VALUE_NAMES)
    name_indices = (
        find_columns_by_name(table.headings, vocabulary.VARIABLE_NAMES) if value_indices else []
    )
    if value_indices and not name_indices and len(find_subject_columns(table.headings)) > 1:
        name_indices = find_columns_by_name(table.headings, ["name"])
        texts = factorize_categories(table.cells[name_indices[0]])[1] if name_indices else []
        name_indices = (
            name_indices if any(find_candidate_quantities(text, "") for text in texts) else []
        )
    return (name_indices[0], value_indices[0]) if name_indices else ()


def _add_columns(
    builder: CohortBuilder, table: ParsedTable, column_indices: list[int], options: ReadOptions
) -> None:
    pair_indices = _find_variable_value_columns(table)
    numbers: dict[int, ParsedNumbers] = {}
    varying_indices = []
    pivot_indices = (
        {*pair_indices, *find_columns_by_name(table.headings, vocabulary.UNIT_NAMES)[:1]}
        if pair_indices
        else set()
    )
    for index in (index for index in column_indices if index not in pivot_indices):
        heading = table.headings[index]
        is_label = normalize_heading(heading) in vocabulary.SEX_NAMES or find_subject_columns(
            [heading]
        )
        is_overridden = table.columns[index].is_overridden
        column = None if is_label and not is_overridden else table.parse_numbers(index)
        if column is None or (
            column.is_mostly_text and not _is_known_measurement(table, index, column)
        ):
            varying_indices += [] if _add_text_attribute(builder, table, index) else [index]
        elif is_overridden:
            numbers[index], builder.columns_may_be_subjects = column, False
        elif not _is_row_counter(heading, column) and not _add_mass_attribute(
            builder, table, index, column
        ):
            numbers[index] = column
    if pair_indices := pair_indices or _infer_variable_value_columns(
        builder, table, varying_indices, numbers
    ):
        numbers.pop(pair_indices[1], None)
        used_indices = _pivot_variables(builder, table, pair_indices, numbers, options)
        varying_indices = [index for index in varying_indices if index not in used_indices]
    for index, column in numbers.items():
        builder.add_variable(*table.get_name_and_unit(index), column, table.columns[index])
    if varying_indices:
        builder.diagnostics.append(
            diagnostics.IgnoredColumns(tuple(table.headings[index] for index in varying_indices))
        )


def _is_known_measurement(table: ParsedTable, column_index: int, column: ParsedNumbers) -> bool:
    """Return whether a column is a known quantity with any number, even among error codes."""
    return (
        bool(find_candidate_quantities(*table.get_name_and_unit(column_index)))
        and not np.isnan(column.values).all()
    )


def _add_text_attribute(builder: CohortBuilder, table: ParsedTable, column_index: int) -> bool:
    """Add a text column that is constant per subject or an outcome, and return whether it was."""
    heading = table.headings[column_index]
    texts, has_changes = get_last_values(table.cells[column_index], builder)
    if has_changes:
        if not is_outcome_heading(heading) and not _is_monotonic_boolean(
            builder, table, column_index
        ):
            return False
        builder.diagnostics.append(diagnostics.LastValueKept(heading))
    builder.add_attribute(heading, texts, table.columns[column_index])
    return True


def _is_monotonic_boolean(builder: CohortBuilder, table: ParsedTable, column_index: int) -> bool:
    codes, names = factorize_categories(table.cells[column_index])
    if not set(map(normalize_category, names)) <= _BOOLEAN_WORDS:
        return False
    order = np.lexsort((builder.times, builder.subject_indices))
    order = order[codes[order] >= 0]
    steps = np.diff(codes[order])[np.diff(builder.subject_indices[order]) == 0]
    return bool((steps >= 0).all() or (steps <= 0).all())


def _is_row_counter(heading: str, column: ParsedNumbers) -> bool:
    if normalize_heading(heading) not in vocabulary.ROW_NUMBER_NAMES:
        return False
    return 2 * int((np.abs(np.diff(column.values)) == 1).sum()) >= len(column.values) - 1


def _add_mass_attribute(
    builder: CohortBuilder, table: ParsedTable, column_index: int, numbers: ParsedNumbers
) -> bool:
    if normalize_heading(table.headings[column_index]) not in vocabulary.MASS_NAMES:
        return False
    masses = pd.Series(numbers.values).groupby(builder.subject_indices)
    if masses.nunique().max() > 1:
        return False
    name, unit = table.get_name_and_unit(column_index)
    unit = unit or numbers.unit
    texts = list(map(format_number, masses.first()))
    builder.add_attribute(f"{name} ({unit})" if unit else name, texts, table.columns[column_index])
    return True


def _infer_variable_value_columns(
    builder: CohortBuilder,
    table: ParsedTable,
    varying_indices: list[int],
    numbers: dict[int, ParsedNumbers],
) -> tuple[int, ...]:
    """Find a text column that distinguishes rows of equal subject and time.

    Such rows are different series and must not be averaged, so `InputError` is raised if they
    cannot be pivoted.
    """
    if not varying_indices:
        return ()
    keys = pd.DataFrame({"subject": builder.subject_indices, "time": builder.times})
    duplicate_fraction = keys.duplicated().mean()
    value_indices = [
        index
        for index in numbers
        if normalize_heading(table.headings[index]) in vocabulary.VALUE_NAMES
    ]
    value_indices = value_indices or (list(numbers) if len(numbers) == 1 else [])
    for index in varying_indices:
        codes, names = factorize_categories(table.cells[index])
        has_variable_heading = normalize_heading(table.headings[index]) in vocabulary.VARIABLE_NAMES
        has_known_quantity = any(
            find_candidate_quantities(*vocabulary.split_unit(name)) for name in names
        )
        if value_indices and (has_variable_heading or has_known_quantity):
            return index, value_indices[0]
        if _has_time_resets(builder, codes):
            raise InputError(diagnostics.MixedSeries(table.headings[index]))
        if (
            duplicate_fraction > _DUPLICATE_FRACTION_THRESHOLD
            and keys.assign(code=codes).duplicated().mean() < duplicate_fraction / 4
        ):
            if (
                value_indices
                and normalize_heading(table.headings[value_indices[0]]) in vocabulary.VALUE_NAMES
            ):
                return index, value_indices[0]
            raise InputError(diagnostics.MixedSeries(table.headings[index]))
    return ()


def _pivot_variables(
    builder: CohortBuilder,
    table: ParsedTable,
    variable_value_indices: tuple[int, ...],
    other_columns: dict[int, ParsedNumbers],
    options: ReadOptions,
) -> set[int]:
    """Pivot `variable,value` rows to one column per variable and one row per subject and time."""
    variable_column, builder.columns_may_be_subjects = (
        parse_variable_column(table, variable_value_indices[0]),
        False,
    )
    row_map, source_rows = align_rows(builder.subject_indices, builder.times, variable_column.codes)
    check_table_size(len(source_rows), len(variable_column.variables) + len(other_columns))
    rows_by_code = pd.Series(row_map).groupby(variable_column.codes).indices
    for index in (variable_value_indices[1], *variable_column.column_indices):
        builder.columns.pop(table.columns[index].index or 0, None)
    cells, subject_indices = table.cells[variable_value_indices[1]], builder.subject_indices
    builder.subject_indices, builder.times = (
        subject_indices[source_rows],
        builder.times[source_rows],
    )
    for code, (name, unit) in enumerate(variable_column.variables):
        variable_rows = rows_by_code[code]
        column = parse_numeric_column(cells.iloc[variable_rows], table.decimal)
        if column.is_mostly_text:
            variable_builder = replace(
                builder,
                subject_indices=subject_indices[variable_rows],
                times=builder.times[row_map[variable_rows]],
            )
            texts, has_changes = get_last_values(cells.iloc[variable_rows], variable_builder)
            if not has_changes:
                builder.add_attribute(name, texts)
                continue
        values = scatter_values(column.values, row_map[variable_rows], len(source_rows))
        builder.add_pivoted_variable(
            name, unit, replace(column, values=values), options.column_overrides
        )
    if -1 in rows_by_code:
        builder.diagnostics.append(diagnostics.SkippedRows(len(rows_by_code[-1])))
    for index, column in other_columns.items():
        other_columns[index] = replace(
            column, values=scatter_values(column.values, row_map, len(source_rows))
        )
    return variable_column.column_indices


def _has_time_resets(builder: CohortBuilder, codes: IntArray) -> bool:
    """Return whether time restarts exactly where `codes` changes, as in a repeated test."""
    is_same_subject = np.diff(builder.subject_indices) == 0
    time_decreases, code_changes = (
        np.diff(builder.times)[is_same_subject] < 0,
        np.diff(codes)[is_same_subject] != 0,
    )
    return bool(
        code_changes.any() and (time_decreases == code_changes).all() and code_changes.mean() < 0.2
    )
