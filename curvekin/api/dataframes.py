"""Encodes a DataFrame as CSV, so that the file readers detect its layout and it can be saved."""

from collections.abc import Hashable
from datetime import timedelta
from typing import Any

import pandas as pd

from curvekin.analyses.settings.schema import Settings
from curvekin.cohort.io.tables.column_roles import find_subject_columns, find_time_columns
from curvekin.cohort.io.values.numbers import is_numeric_cell
from curvekin.cohort.io.values.times import is_time_cell


def encode_dataframe(data: pd.DataFrame | pd.Series[Any], settings: Settings) -> bytes:
    r"""Encode `data` with the index levels that carry information as leading columns.

    The encoding and decimal separator follow `settings`, with which the CSV will be read.

    >>> frame = pd.DataFrame({0: [60], 5: [72]}, index=["a"])
    >>> encode_dataframe(frame, Settings()).decode("utf-8-sig")
    'subject,0,5\na,60,72\n'
    """
    frame = data.to_frame() if isinstance(data, pd.Series) else data
    frame = _stack_time_columns(_stack_subject_columns(frame))
    if isinstance(data, pd.Series) and not isinstance(data.name, str):
        frame = frame.set_axis(["value"], axis="columns")
    headings = list(map(_format_heading, frame.columns))
    columns = [
        *_select_index_levels(frame.index, headings),
        *zip(headings, (column for _label, column in frame.items()), strict=True),
    ]
    converted = [_convert_column(heading, values) for heading, values in columns]
    table = pd.concat(converted, axis="columns") if converted else pd.DataFrame()
    text = table.to_csv(
        index=False, decimal="," if settings.decimal == "comma" else ".", lineterminator="\n"
    )
    return text.encode(settings.encoding or "utf-8-sig")


def _stack_subject_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Move a column level that holds subjects, as `pivot(columns="subject")` makes, to the rows."""
    levels = find_subject_columns([str(name or "") for name in frame.columns.names])
    if not levels:
        return frame
    stacked = frame.stack(levels[0])
    return stacked.to_frame("value") if isinstance(stacked, pd.Series) else stacked


def _stack_time_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Move the time level of (variable, time) columns, as `unstack()` makes them, to the rows."""
    if frame.columns.nlevels != 2:
        return frame
    for level in (1, 0):
        labels = frame.columns.get_level_values(level)
        if labels.dtype.kind in "iufmM" or isinstance(labels, pd.PeriodIndex):
            name = str(labels.name) if find_time_columns([str(labels.name)]) else "time"
            columns = frame.columns.set_names(name, level=level)
            return pd.DataFrame(frame.set_axis(columns, axis="columns").stack(level))
    return frame


def _format_heading(label: Hashable) -> str:
    """Format a column label. The levels of a MultiIndex are joined, as in `hr_30`."""
    if isinstance(label, tuple):
        return "_".join(filter(None, map(_format_heading, label)))
    return f"{label.total_seconds():.15g} s" if isinstance(label, timedelta) else str(label)


def _select_index_levels(index: pd.Index[Any], headings: list[str]) -> list[tuple[str, Any]]:
    """Return the heading and values of each index level that is not a row number or a column."""
    is_row_number = index.nlevels == 1 and index.name is None and index.dtype.kind in "iu"
    if is_row_number and not all(map(is_time_cell, headings)):
        return []
    levels: dict[str, pd.Index[Any]] = {}
    for position, name in enumerate(index.names):
        values = index.get_level_values(position)
        if name is None:
            names = [*headings, *levels, *map(str, index.names)]
            name = "time" if _contains_times(values) or find_subject_columns(names) else "subject"
        if str(name) not in headings:
            levels.setdefault(str(name), values)
    return list(levels.items())


def _contains_times(values: pd.Index[Any]) -> bool:
    """Return whether an unnamed level holds times. Integers may as well be subject IDs."""
    examples = map(str, values[:1])
    return values.dtype.kind in "fmM" or any(
        is_time_cell(text) and not is_numeric_cell(text) for text in examples
    )


def _convert_column(heading: str, values: Any) -> pd.Series[Any]:
    column = pd.Series(values.array, name=heading)
    if column.dtype.kind == "m":
        return column.dt.total_seconds().rename(f"{heading} (s)")
    return column
