"""Setting declarations, and the domains that parse and validate raw values."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from curvekin.analyses import diagnostics
from curvekin.cohort.diagnostics.reading import InvalidAssignment
from curvekin.cohort.errors import InputError

AUTO = "auto"
_MAX_ENTRIES = 1_000


class Stage(StrEnum):
    """The first pipeline stage that a setting affects, and whose cache key includes it."""

    LOADING = "reading"
    PREPROCESSING = "preparing"
    IMPUTATION = "filling"
    CLUSTERING = "grouping"
    EXPORT = "exporting"


@dataclass(frozen=True)
class RangeDomain:
    """Numbers in [`low`, `high`] with a slider `step`. An int `step` allows only integers."""

    low: float
    high: float
    step: float

    def parse(self, name: str, raw_value: object) -> float:
        """Parse a number. Raise `InputError` if it is out of range, or not a required integer."""
        try:
            number = float(str(raw_value))
        except ValueError:
            number = math.nan
        is_integer = isinstance(self.step, int)
        if not self.low <= number <= self.high:
            raise InputError(diagnostics.NumberOutOfRange(name, self.low, self.high))
        if is_integer and number % 1:
            raise InputError(diagnostics.NotAnInteger(name))
        return int(number) if is_integer else number


@dataclass(frozen=True)
class ChoiceDomain:
    """A fixed set of values. `labels` maps each value to its untranslated label."""

    labels: dict[str, str]

    def parse(self, name: str, raw_value: object) -> str:
        """Return the case-folded value. Raise `InputError` if it is not a key of `labels`."""
        if (value := str(raw_value).casefold()) not in self.labels:
            raise InputError(diagnostics.UnknownChoice(name, str(raw_value), tuple(self.labels)))
        return value


@dataclass(frozen=True)
class BooleanDomain:
    """True or False."""

    def parse(self, name: str, raw_value: object) -> bool:
        """Return `raw_value`. Raise `InputError` unless it is a bool."""
        if not isinstance(raw_value, bool):
            raise InputError(diagnostics.UnknownChoice(name, str(raw_value), ("true", "false")))
        return raw_value


@dataclass(frozen=True)
class NameListDomain:
    """A list of names from the data. The analysis validates them against the cohort."""

    def parse(self, _name: str, raw_value: object) -> tuple[str, ...]:
        """Parse a sequence of names or a comma-separated string."""
        names = raw_value if isinstance(raw_value, list | tuple) else str(raw_value).split(",")
        return tuple(str(name).strip() for name in names)


@dataclass(frozen=True)
class AssignmentListDomain(NameListDomain):
    """A list of `NAME=VALUE` entries. On the command line, `flag` is repeated for each entry."""

    flag: str
    metavar: str

    def parse(self, _name: str, raw_value: object) -> tuple[str, ...]:
        """Parse one entry or a sequence. Raise `InputError` for a malformed or excess entry."""
        entries = tuple(map(str, raw_value if isinstance(raw_value, list | tuple) else [raw_value]))
        for index, entry in enumerate(entries):
            if not all(entry.strip().rpartition("=")) or index >= _MAX_ENTRIES:
                raise InputError(InvalidAssignment(entry, self.metavar))
        return entries


@dataclass(frozen=True)
class HeaderListDomain(NameListDomain):
    """A list of column headers, which may contain commas. `flag` is repeated for each header."""

    flag: str
    metavar: str = "HEADING"

    def parse(self, _name: str, raw_value: object) -> tuple[str, ...]:
        """Parse one header or a sequence of headers."""
        return tuple(map(str, raw_value if isinstance(raw_value, list | tuple) else [raw_value]))


@dataclass(frozen=True)
class TextDomain:
    """A string in the format `metavar`. The analysis validates it against the cohort."""

    metavar: str

    def parse(self, _name: str, raw_value: object) -> str:
        """Return the string without surrounding whitespace."""
        return str(raw_value).strip()


SettingDomain = RangeDomain | ChoiceDomain | BooleanDomain | NameListDomain | TextDomain


@dataclass(frozen=True)
class Setting:
    """Declaration of one setting. A `default` of None means that it is derived from the data.

    `methods` lists the methods that use the setting, or is empty for all. The clustering methods
    are added from their registry entries.
    """

    label: str
    help: str
    domain: SettingDomain
    default: object = None
    stage: Stage = Stage.CLUSTERING
    methods: tuple[str, ...] = ()
    is_advanced: bool = False

    def parse(self, name: str, raw_value: object) -> object:
        """Validate `raw_value`. None gives the default, as do "auto" and "" if that is None."""
        if raw_value is None or (self.default is None and raw_value in (AUTO, "")):
            return self.default
        return self.domain.parse(name, raw_value)


def declare_setting(setting: Setting) -> Any:
    """Create a dataclass field that carries `setting` in its metadata."""
    return field(default=setting.default, metadata={"setting": setting})
