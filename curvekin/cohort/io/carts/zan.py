"""Reader for ZAN exports: INI-like text with a `P=` line per column and `Bn=` per breath."""

import re

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import FloatArray
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import N_, Diagnostic, InputError
from curvekin.cohort.io.base import (
    UNNAMED_SUBJECT,
    ColumnInfo,
    ColumnRole,
    ReaderOutput,
    ReadOptions,
)
from curvekin.cohort.io.delimited import DelimitedText
from curvekin.cohort.model import (
    EXERCISE_END_ATTRIBUTE,
    EXERCISE_START_ATTRIBUTE,
    MASS_ATTRIBUTE,
    SECONDS_AXIS,
    Cohort,
    Variable,
)
from curvekin.cohort.vocabulary import QUANTITIES, SEX_BY_ALIAS, normalize_name

_PARAMETER_SECTION = re.compile(r"\[parameter\]", re.IGNORECASE)
_COLUMN_PATTERN = re.compile(r"\d+,(\d+(?:\.\d*)?),(.*)")
_HEADER_LENGTH = 20_000
_DECIMALS = 4
_EXAMPLE_COUNT = 4


def read_export(source: DelimitedText, _options: ReadOptions) -> ReaderOutput | None:
    """Read a ZAN export, or return None for another format."""
    text = source.text
    if not _PARAMETER_SECTION.search(text, 0, _HEADER_LENGTH):
        return None
    columns, breath_lines, fields = _parse_sections(text)
    if not breath_lines:
        raise InputError(diagnostics.NoObservations())
    for required in ("Zeit", "VO2"):
        if required.casefold() not in columns:
            raise InputError(diagnostics.MissingChannel(required))
    channels, malformed_count = _parse_channels(columns, breath_lines)
    times = channels["zeit"]
    variables = {
        Variable(name, unit or QUANTITIES[name].unit): values.round(_DECIMALS)
        for name, unit, values in _derive_variables(channels)
        if np.nan_to_num(values).any()
    }
    if not variables:
        raise InputError(diagnostics.NoObservations())
    subject_indices = np.zeros(len(times), dtype=np.int64)
    cohort = Cohort.from_rows(
        [UNNAMED_SUBJECT],
        subject_indices,
        times,
        SECONDS_AXIS,
        variables,
        _parse_attributes(fields),
    )
    notices: tuple[Diagnostic, ...] = (
        (diagnostics.SkippedRows(malformed_count),) if malformed_count else ()
    )
    return ReaderOutput(N_("ZAN export"), cohort, notices, columns=_describe_columns(cohort))


def _describe_columns(cohort: Cohort) -> tuple[ColumnInfo, ...]:
    """Describe the derived channels instead of the file's raw columns."""

    def describe_column(role: ColumnRole, variable: Variable, values: FloatArray) -> ColumnInfo:
        examples = tuple(f"{value:.4g}" for value in values[:_EXAMPLE_COUNT])
        return ColumnInfo(
            variable.name, None, examples, role, variable.name, variable.unit, is_fixed=True
        )

    channels = cohort.values_by_variable.items()
    return (
        describe_column(ColumnRole.TIME, Variable("time", "s"), cohort.times),
        *(describe_column(ColumnRole.VARIABLE, *channel) for channel in channels),
    )


def _parse_sections(text: str) -> tuple[dict[str, tuple[int, float]], list[str], dict[str, str]]:
    """Return each column's (index, divisor), the breath lines, and values by `section.key`."""
    columns: dict[str, tuple[int, float]] = {}
    breath_lines, fields = [], {}
    section, column_index = "", 0
    for line in text.splitlines():
        key, separator, value = line.partition("=")
        key, value = key.strip().casefold(), value.strip(' \t"')
        if not separator:
            section = key.strip("[]") if key.startswith("[") else section
        elif section == "data":
            if key[:1] == "b" and key[1:].isdigit():
                breath_lines.append(value)
        elif section == "parameter" and key == "p":
            column_index += 1  # a breath line starts with a flag
            if (column := _COLUMN_PATTERN.fullmatch(value)) and float(column[1]):
                columns.setdefault(column[2].strip().casefold(), (column_index, float(column[1])))
        else:
            fields[f"{section}.{key}"] = value
    return columns, breath_lines, fields


def _parse_channels(
    columns: dict[str, tuple[int, float]], breath_lines: list[str]
) -> tuple[dict[str, FloatArray], int]:
    """Return the raw channels, zero-filled if absent, and the number of malformed lines."""
    channel_names = "zeit vo2 vco2 vex tin tex hr fco2et o2sat geschw. steig. last".split()
    present_names = [name for name in channel_names if name in columns]
    column_indices = [columns[name][0] for name in present_names]
    comma_counts = np.array([line.count(",") for line in breath_lines])
    modal_count = np.bincount(comma_counts).argmax()
    rows = []
    for line, is_complete in zip(breath_lines, comma_counts == modal_count, strict=True):
        cells = line.split(",", max(column_indices) + 1)
        try:
            rows.append(
                [float(int(cells[index])) for index in column_indices] if is_complete else []
            )
        except ValueError, IndexError, OverflowError:
            continue
    table = np.array([row for row in rows if row], dtype=float).reshape(-1, len(present_names))
    channels = dict.fromkeys(channel_names, np.zeros(len(table)))
    channels |= {
        name: table[:, index] / columns[name][1] for index, name in enumerate(present_names)
    }
    return channels, len(breath_lines) - len(table)


def _derive_variables(channels: dict[str, FloatArray]) -> list[tuple[str, str, FloatArray]]:
    breath_seconds = channels["tin"] + channels["tex"]
    breathing_rate = 60 / np.where(breath_seconds > 0, breath_seconds, np.nan)
    # `Last` is computed on a treadmill too, where it is not a measured power.
    on_treadmill = channels["geschw."].any()
    return [
        ("vo2", "", 1000 * channels["vo2"]),
        ("vco2", "", 1000 * channels["vco2"]),
        ("ve", "", breathing_rate * channels["vex"]),
        ("hr", "", channels["hr"]),
        ("vt", "", channels["vex"]),
        ("bf", "", breathing_rate),
        ("fetco2", "", channels["fco2et"]),
        ("spo2", "", channels["o2sat"]),
        ("speed", "km/h", channels["geschw."]),
        ("grade", "%", channels["steig."] * on_treadmill),
        ("power", "", channels["last"] * (not on_treadmill)),
    ]


def _parse_attributes(fields: dict[str, str]) -> pd.DataFrame:
    """Parse the subject's attributes. Names, birth dates and the cart's ID are never stored."""

    def parse_field(key: str) -> str:
        match = re.match(r"\d+(\.\d+)?", fields.get(key, "").replace(",", "."))
        return match[0] if match and float(match[0]) else ""

    attributes = {
        "sex": SEX_BY_ALIAS.get(normalize_name(fields.get("person.geschlecht", "")), ""),
        MASS_ATTRIBUTE: parse_field("person.gewicht"),
        "height_cm": parse_field("person.groesse"),
        EXERCISE_START_ATTRIBUTE: parse_field("start.load"),
        EXERCISE_END_ATTRIBUTE: parse_field("start.recovery"),
    }
    return pd.DataFrame({name: [text] for name, text in attributes.items() if text}, index=[0])
