"""Data classes that the report template renders. All strings are plain text, which it escapes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from curvekin.reporting.figures.style import Figure


@dataclass(frozen=True)
class Swatch:
    """A label with a color marker."""

    text: str
    color: str


ReportRow = list[str | Swatch]


@dataclass(frozen=True)
class ReportTable:
    """A table. `numeric_columns` holds the indices of the right-aligned columns."""

    title: str
    hint: str
    headings: Sequence[str | Swatch]
    rows: list[ReportRow]
    numeric_columns: set[int] = field(default_factory=set)


@dataclass(frozen=True)
class ReportChart:
    """A chart. `name` is the file stem of its downloaded image."""

    name: str
    title: str
    hint: str
    figure: Figure
    legend: list[Swatch] = field(default_factory=list)
    is_half_width: bool = False


@dataclass(frozen=True)
class ReportNotes:
    """A titled list of messages."""

    title: str
    messages: list[str]


@dataclass(frozen=True)
class ReportSection:
    """A titled sequence of blocks. The template omits a section without blocks."""

    title: str
    blocks: list[ReportTable | ReportChart | ReportNotes]
