"""Parsing of sex, age, mass, height and test date from a cart's metadata.

Names, birth dates and IDs are never stored.
"""

import datetime
import re
from collections.abc import Collection

import numpy as np

from curvekin.cohort import vocabulary
from curvekin.cohort.errors import InputError
from curvekin.cohort.io.base import ReadOptions
from curvekin.cohort.io.values.numbers import format_number
from curvekin.cohort.io.values.times import parse_times
from curvekin.cohort.model import MASS_ATTRIBUTE, TimeKind
from curvekin.cohort.vocabulary import (
    CENTIMETERS_PER_UNIT,
    KILOGRAMS_PER_UNIT,
    find_standard_unit,
    normalize_name,
    split_unit,
)

_BIRTH_DATE_NAMES = "dob dateofbirth birthdate geburtsdatum fødselsdato 出生日期".split()
_TEST_DATE_NAMES = [
    *"testdate testdatum starttime startzeit 测试日期".split(),
    *vocabulary.DATE_NAMES,
]
_CENTURY_SECONDS = 3.2e9
_QUANTITY_PATTERN = re.compile(r"(\d{1,6}(?:[.,]\d+)?)\s*([^\W\d]*)\s*")
_YEARS_PER_UNIT = {"year": 1.0, "": 1.0, "jahre": 1.0, "år": 1.0}


def parse_demographics(metadata_rows: list[list[str]], options: ReadOptions) -> dict[str, str]:
    """Return the attributes in `metadata_rows`, with empty strings for absent ones."""
    rows = [_split_labels(cells) for cells in metadata_rows]
    sexes = (
        vocabulary.SEX_BY_ALIAS.get(normalize_name(values[0]), "")
        for _, values in _find_label_values(rows, vocabulary.SEX_NAMES)
    )
    birth_date, test_date = (
        _parse_date(rows, names, options) for names in (_BIRTH_DATE_NAMES, _TEST_DATE_NAMES)
    )
    age = _parse_quantity(rows, vocabulary.AGE_NAMES, _YEARS_PER_UNIT)
    if not age and birth_date and test_date and birth_date < test_date:
        before_birthday = (test_date.month, test_date.day) < (birth_date.month, birth_date.day)
        age = str(test_date.year - birth_date.year - before_birthday)
    return {
        "sex": next(filter(None, sexes), ""),
        "date": test_date.isoformat() if test_date else "",
        MASS_ATTRIBUTE: _parse_quantity(rows, vocabulary.MASS_NAMES, KILOGRAMS_PER_UNIT),
        "age": age,
        "height_cm": _parse_quantity(rows, vocabulary.HEIGHT_NAMES, CENTIMETERS_PER_UNIT),
    }


def _split_labels(cells: list[str]) -> list[str]:
    """Return the nonempty cells, splitting `Weight: 70` into label and value."""
    parts = (part for cell in cells for part in re.split(r"(?<!\d)[:：]", cell, maxsplit=1))
    return list(filter(None, map(str.strip, parts)))


def _find_label_values(
    rows: list[list[str]], names: Collection[str]
) -> list[tuple[str, list[str]]]:
    """Return the unit and the following cells of each label in `names`."""
    return [
        (split_unit(cell)[1], cells[index + 1 : index + 5])
        for cells in rows
        for index, cell in enumerate(cells[:-1])
        if vocabulary.normalize_heading(cell) in names
    ]


def _parse_quantity(
    rows: list[list[str]], names: Collection[str], factors: dict[str, float]
) -> str:
    """Parse and convert a labeled quantity, preferring units in the order of `factors`.

    >>> _parse_quantity([["Weight", "156.2", "lb", "71", "kg"]], ["weight"], KILOGRAMS_PER_UNIT)
    '71'
    """
    for label_unit, values in _find_label_values(rows, names):
        text, offset, amounts = " ".join(values), 0, dict[str, float]()
        while match := _QUANTITY_PATTERN.match(text, offset):
            unit = find_standard_unit(match[2]) or match[2].casefold()
            if unit not in factors or not unit:
                amounts.setdefault(label_unit, float(match[1].replace(",", ".")))
                break
            amounts[unit], offset = float(match[1].replace(",", ".")), match.end()
        for unit, factor in factors.items():
            if amounts.get(unit):
                return format_number(round(amounts[unit] * factor, 2))
    return ""


def _parse_date(
    rows: list[list[str]], names: Collection[str], options: ReadOptions
) -> datetime.date | None:
    """Parse a labeled date. An ambiguous date is skipped instead of rejecting the file."""
    for _, values in _find_label_values(rows, names):
        try:
            parsed = parse_times(values[:1], ".", options)
        except InputError:
            continue
        if parsed.time_axis.kind is TimeKind.DATE and abs(parsed.values[0]) < _CENTURY_SECONDS:
            return np.datetime64(int(parsed.values[0]), "s").astype("datetime64[D]").item()
    return None
