"""Text and export table for the associations between clusters and subject attributes."""

import numpy as np
import pandas as pd

from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.validation.result import Association
from curvekin.cohort.errors import N_
from curvekin.reporting.i18n.formatting import format_significant
from curvekin.reporting.i18n.translation import _

ASSOCIATIONS_HINT = N_(
    "The groups were found without these. Numbers are medians, with the middle half in brackets. "
    "The effect size runs from 0 to 1, and p is from shuffling the groups. A link is not a cause."
)

_FALSE_DISCOVERY_RATE = 0.05
_EFFECT_SIZE_LABELS = (
    (0.5, N_("Strong link")),
    (0.3, N_("Moderate link")),
    (0.0, N_("Slight link")),
)


def is_nonsignificant(association: Association, all_associations: list[Association]) -> bool:
    """Return whether `association` fails the Benjamini-Hochberg test over `all_associations`.

    An untested association (NaN p-value) returns False.
    """
    p_values = np.sort([other.p_value for other in all_associations if not np.isnan(other.p_value)])
    significant_p_values = p_values[
        p_values <= _FALSE_DISCOVERY_RATE * np.arange(1, len(p_values) + 1) / max(len(p_values), 1)
    ]
    return bool(association.p_value > significant_p_values.max(initial=0))


def describe_association(association: Association, all_associations: list[Association]) -> str:
    """Return a label for the association's strength, or for why none is reported."""
    if np.isnan(association.p_value):
        return _("Part of the curves")
    if is_nonsignificant(association, all_associations):
        return _("Could be chance")
    return _(
        next(
            label
            for threshold, label in _EFFECT_SIZE_LABELS
            if association.effect_size >= threshold
        )
    )


def format_effect_size(association: Association) -> str:
    """Format Cramér's V (categorical) or the rank epsilon (numeric), with the p-value if any."""
    effect_text = f"{'V' if association.categories else 'ε'} = {association.effect_size:.2f}"
    if np.isnan(association.p_value):
        return effect_text
    return (
        f"{effect_text}, p < 0.01"
        if association.p_value < 0.01
        else f"{effect_text}, p = {association.p_value:.2f}"
    )


def format_cluster_cells(association: Association) -> dict[str, list[str]]:
    """Return one cell per cluster for each category: a count and a percentage.

    A numeric attribute has the single key "", with medians and quartiles.
    """
    table = association.table
    if not association.categories:
        return {"": [_format_quartiles(*row) for row in table]}
    return {
        category: [
            f"{count:,.0f} ({count / total:.0%})" if total else "–"
            for count, total in zip(counts, table.sum(axis=1), strict=True)
        ]
        for category, counts in zip(association.categories, table.T, strict=True)
    }


def _format_quartiles(low: float, median: float, high: float) -> str:
    """Format the median, with the interquartile range in parentheses.

    >>> _format_quartiles(-22.25, -15, -7.75), _format_quartiles(1957, 1964, 1972)
    ('-15 (-22.2; -7.75)', '1964 (1957–1972)')
    """
    if np.isnan(median):
        return "–"
    # A four-digit value may be a year, which has no thousands separator.
    texts = [format_significant(value) for value in (median, low, high)]
    texts = [text.replace(",", "") for text in texts] if max(-low, high) < 10_000 else texts
    return f"{texts[0]} ({texts[1]}{'; ' if low < 0 else '–'}{texts[2]})"


def build_associations_table(clustering: ClusteringResult) -> pd.DataFrame:
    """Build the export table with a row per attribute and category. Headings are not translated."""
    associations = clustering.validation.associations if clustering.validation else []
    cluster_headings = [f"group_{number}" for number in range(1, clustering.k + 1)]
    rows = [
        [
            association.attribute,
            category,
            *cells,
            association.sample_size,
            "cramers_v" if association.categories else "rank_epsilon",
            round(association.effect_size, 3),
            round(association.p_value, 4),
            describe_association(association, associations),
        ]
        for association in associations
        for category, cells in format_cluster_cells(association).items()
    ]
    headings = [
        "attribute",
        "value",
        *cluster_headings,
        "known",
        "measure",
        "effect_size",
        "p",
        "reading",
    ]
    return pd.DataFrame(rows, columns=headings)
