"""Export tables of observations, imputed values, cluster assignments and cluster curves.

Column headings are identifiers, and are not translated.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import FloatArray
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.corrections.cluster_naming import get_custom_cluster_names
from curvekin.analyses.imputation.pipeline import ImputedCohort
from curvekin.cohort.model import (
    SECONDS_PER_DAY,
    Cohort,
    TimeAxis,
    TimeKind,
    Variable,
    make_natural_sort_key,
)
from curvekin.cohort.vocabulary import QUANTITIES
from curvekin.reporting.cluster_curves import compute_cluster_curves
from curvekin.reporting.i18n.formatting import format_message


def build_tidy_table(cohort: Cohort) -> pd.DataFrame:
    """Build `subject,time,<variables>,<attributes>`, with a row per subject and time."""

    def expand_to_rows(texts: Iterable[str]) -> object:
        return pd.Categorical(list(texts))[cohort.subject_indices]

    return _build_dataframe(
        [
            ("subject", expand_to_rows(cohort.subjects)),
            ("time", format_export_times(cohort.times, cohort.time_axis)),
            *zip(map(_format_variable_heading, cohort.variables), cohort.values.T, strict=True),
            *((str(name), expand_to_rows(texts)) for name, texts in cohort.attributes.items()),
        ]
    )


def build_assignment_table(clustering: ClusteringResult, cohort: Cohort) -> pd.DataFrame:
    """Build a row per subject of `cohort`, with its cluster number or its exclusion reason."""
    subjects = sorted([*clustering.member_names, *clustering.excluded], key=make_natural_sort_key)
    cluster_numbers = pd.Series(
        clustering.labels + 1, clustering.member_names, dtype="Int64"
    ).reindex(subjects)
    silhouettes = pd.Series(clustering.silhouettes.round(4), clustering.member_names).reindex(
        subjects
    )
    excluded = clustering.excluded
    attributes = cohort.attributes.set_axis(list(cohort.subjects)).reindex(subjects)
    return _build_dataframe(
        [
            ("subject", subjects),
            ("group", cluster_numbers.array),
            *(
                (name, values.reindex(subjects).array)
                for name, values in _iter_optional_columns(clustering)
            ),
            ("silhouette", silhouettes.to_numpy()),
            (
                "reason",
                [format_message(excluded[name]) if name in excluded else "" for name in subjects],
            ),
            *((str(name), texts.to_numpy()) for name, texts in attributes.items()),
        ]
    )


def _iter_optional_columns(clustering: ClusteringResult) -> Iterator[tuple[str, pd.Series[Any]]]:
    if any(custom_names := get_custom_cluster_names(clustering)):
        yield (
            "group_name",
            pd.Series(np.array(custom_names)[clustering.labels], clustering.member_names),
        )
    if clustering.validation:
        yield (
            "confidence",
            pd.Series(clustering.validation.confidence.round(3), clustering.member_names),
        )
    if clustering.zongqi:
        categories = np.array([category.value for category in clustering.zongqi.categories])
        yield "zongqi", pd.Series(categories[clustering.labels], clustering.member_names)
    if clustering.memberships is not None:
        for cluster, probabilities in enumerate(clustering.memberships.T, start=1):
            yield (
                f"probability_{cluster}",
                pd.Series(probabilities.round(4), clustering.member_names),
            )


def build_curves_table(clustering: ClusteringResult) -> pd.DataFrame:
    """Build a row per variable, cluster and time, with mean and quartiles in original units."""
    axis = clustering.problem.cohort.time_axis
    return pd.concat(
        pd.DataFrame(
            {
                "variable": curves.variable.name,
                "unit": curves.variable.unit,
                "group": cluster + 1,
                "time": format_export_times(band.times, axis),
                "mean": band.mean,
                "lower_quartile": band.low,
                "upper_quartile": band.high,
            }
        )
        for curves in compute_cluster_curves(clustering)
        for cluster, band in enumerate(curves.bands)
    )


def format_export_times(times: FloatArray, axis: TimeAxis) -> np.ndarray:
    """Format dates as ISO 8601 at the coarsest exact resolution. Other times are unchanged."""
    if axis.kind is not TimeKind.DATE:
        return times
    timestamps = np.round(times * 1000).astype("datetime64[ms]")
    if not (times % SECONDS_PER_DAY).any():
        return np.datetime_as_string(timestamps, "D")
    return np.datetime_as_string(timestamps, "ms" if (times % 1).any() else "s")


def _format_variable_heading(variable: Variable) -> str:
    standard_unit = QUANTITIES[variable.name].unit if variable.name in QUANTITIES else ""
    return (
        variable.name
        if variable.unit in ("", standard_unit)
        else f"{variable.name} ({variable.unit})"
    )


def _build_dataframe(columns: list[tuple[str, object]]) -> pd.DataFrame:
    """Build a DataFrame, appending underscores to any repeated column name."""
    unique_columns: dict[str, object] = {}
    for name, values in columns:
        while name in unique_columns:
            name += "_"
        unique_columns[name] = values
    return pd.DataFrame(unique_columns)


def build_imputed_table(imputed: ImputedCohort, *, mark_imputed: bool = False) -> pd.DataFrame:
    """Build the tidy table of imputed data, with `<variable>_low` and `_high` bounds if available.

    If `mark_imputed` is true, a last column lists the variables imputed in each row.
    """
    table, imputation = build_tidy_table(imputed.cohort), imputed.imputation
    if mark_imputed:
        patterns, pattern_indices = np.unique(
            imputed.cohort.imputed_mask, axis=0, return_inverse=True
        )
        imputed_names = [
            "; ".join(compress(imputed.incomplete.variable_names, pattern)) for pattern in patterns
        ]
        table[_make_unique_column_name("filled", table)] = np.array(imputed_names, dtype=object)[
            pattern_indices
        ]
    if imputation.lower_bounds is None or imputation.upper_bounds is None:
        return table
    headings = table.columns[2 : 2 + len(imputed.incomplete.variables)]
    bounds = {
        _make_unique_column_name(f"{heading}_{side}", table): bound_values[:, variable_index]
        for variable_index, heading in enumerate(headings)
        for side, bound_values in (
            ("low", imputation.lower_bounds),
            ("high", imputation.upper_bounds),
        )
    }
    insertion_index = 2 + len(headings)
    return pd.concat(
        [table.iloc[:, :insertion_index], pd.DataFrame(bounds), table.iloc[:, insertion_index:]],
        axis=1,
    )


def build_draws_table(imputed: ImputedCohort) -> pd.DataFrame:
    """Stack the multiply imputed datasets as tidy tables, numbered in the first column."""
    assert imputed.imputation.draws is not None
    tables = [
        build_tidy_table(replace(imputed.incomplete, values=draw))
        for draw in imputed.imputation.draws
    ]
    table = pd.concat(tables, ignore_index=True)
    table.insert(
        0,
        _make_unique_column_name("imputation", table),
        np.arange(len(table)) // len(tables[0]) + 1,
    )
    return table


def _make_unique_column_name(name: str, table: pd.DataFrame) -> str:
    return _make_unique_column_name(name + "_", table) if name in table else name
