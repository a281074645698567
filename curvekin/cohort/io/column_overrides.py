"""User-assigned column roles, applied by rewriting headings before role inference."""

from curvekin.cohort.io.base import ColumnOverride, ColumnRole
from curvekin.cohort.vocabulary import normalize_heading, split_unit


def parse_column_override(heading: str, target: str) -> ColumnOverride:
    """Parse `target`, a role or a variable name with an optional unit, as an override.

    >>> override = parse_column_override("Happi", "vo2 (l/min)")
    >>> override.role.value, override.name, override.unit
    ('variable', 'vo2', 'L/min')
    """
    name, unit = split_unit(target)
    if name.casefold() in set(ColumnRole):
        return ColumnOverride(heading, ColumnRole(name.casefold()), unit=unit)
    return ColumnOverride(heading, ColumnRole.VARIABLE, name, unit)


def override_headings(cells: list[str], overrides: tuple[ColumnOverride, ...]) -> list[str]:
    """Rewrite overridden headings, and rename others that would take the same unique role.

    >>> override_headings(["time", "Uhr"], (ColumnOverride("uhr", ColumnRole.TIME, unit="min"),))
    ['other time', 'time (min)']
    """
    cell_overrides = [find_column_override(cell, overrides) for cell in cells]
    overridden_roles = {override.role.value for override in cell_overrides if override} & {
        ColumnRole.SUBJECT,
        ColumnRole.TIME,
    }
    return (
        [
            _build_heading(cell, override)
            if override
            else f"other {cell}"
            if normalize_heading(cell) in overridden_roles
            else cell
            for cell, override in zip(cells, cell_overrides, strict=True)
        ]
        if any(cell_overrides)
        else cells
    )


def find_column_override(
    heading: str, overrides: tuple[ColumnOverride, ...]
) -> ColumnOverride | None:
    """Return the last override for `heading`, ignoring case and whitespace."""
    tokens = heading.casefold().split()
    return next(
        (override for override in overrides[::-1] if override.heading.casefold().split() == tokens),
        None,
    )


def _build_heading(heading: str, override: ColumnOverride) -> str:
    if override.role is ColumnRole.SUBJECT:
        return "subject"
    if override.role not in (ColumnRole.TIME, ColumnRole.VARIABLE):
        return heading
    name, unit = split_unit(heading)
    name, unit = (
        "time" if override.role is ColumnRole.TIME else override.name or name,
        override.unit or unit,
    )
    return f"{name} ({unit})" if unit else name
