"""The `Cohort` data model: irregularly sampled, multivariate time series in long format."""

import re
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray

# Subject attributes used by the cardiopulmonary exercise test (CPET) analyses
MASS_ATTRIBUTE = "mass_kg"
EXERCISE_START_ATTRIBUTE = "exercise_start_s"
EXERCISE_END_ATTRIBUTE = "exercise_end_s"

VO2_VARIABLES = frozenset(("vo2", "vo2_kg"))
SECONDS_PER_DAY = 86_400

_MAX_CATEGORIES = 12
_NUMERIC_ATTRIBUTES = (
    MASS_ATTRIBUTE,
    EXERCISE_START_ATTRIBUTE,
    EXERCISE_END_ATTRIBUTE,
    "height_cm",
    "age",
)


class TimeKind(StrEnum):
    """The interpretation of a cohort's time values."""

    NUMBER = "number"
    CLOCK = "clock"  # seconds since midnight of the first day
    DATE = "date"  # seconds since 1970-01-01


@dataclass(frozen=True)
class TimeAxis:
    """The kind and unit of a cohort's time values. An empty `unit` is unspecified."""

    kind: TimeKind = TimeKind.NUMBER
    unit: str = ""


SECONDS_AXIS = TimeAxis(TimeKind.NUMBER, "s")
DATE_AXIS = TimeAxis(TimeKind.DATE)


@dataclass(frozen=True)
class Variable:
    """The name and unit of a measured quantity. An empty `unit` is unspecified."""

    name: str
    unit: str = ""


@dataclass(frozen=True)
class Cohort:
    """Observations in long format, sorted by subject and then by time. Times may repeat.

    Attributes:
        subjects: Subject IDs in natural sort order.
        subject_indices: Each row's index into `subjects`, shape (n_rows,).
        times: Each row's time on `time_axis`, shape (n_rows,).
        values: Shape (n_rows, n_variables), NaN where missing.
        imputed_mask: True where `values` is imputed, with the same shape.
        attributes: One row of strings per subject, "" where unknown.
    """

    subjects: tuple[str, ...]
    subject_indices: IntArray
    times: FloatArray
    time_axis: TimeAxis
    variables: tuple[Variable, ...]
    values: FloatArray
    imputed_mask: BoolArray
    attributes: pd.DataFrame

    @classmethod
    def from_rows(
        cls,
        subjects: list[str],
        subject_indices: IntArray,
        times: FloatArray,
        time_axis: TimeAxis,
        values_by_variable: dict[Variable, FloatArray],
        attributes: pd.DataFrame | dict[str, list[str]],
    ) -> Cohort:
        """Build a cohort from unsorted rows.

        Subjects are sorted by ID and rows by time, so that no result depends on the input order.
        """
        if isinstance(attributes, dict):
            attributes = pd.DataFrame(attributes, index=range(len(subjects)), dtype=object)
        subject_order = sorted(
            range(len(subjects)), key=lambda index: make_natural_sort_key(subjects[index])
        )
        if subject_order != list(range(len(subjects))):
            subject_indices, attributes = (
                np.argsort(subject_order)[subject_indices],
                attributes.iloc[subject_order],
            )
        row_order = _compute_row_order(subject_indices, times)
        values = np.empty((len(times), len(values_by_variable)), order="F")
        for column_index, column in enumerate(values_by_variable.values()):
            values[:, column_index] = column[row_order]
        return cls(
            subjects=tuple(subjects[index] for index in subject_order),
            subject_indices=subject_indices[row_order],
            times=times[row_order],
            time_axis=time_axis,
            variables=tuple(values_by_variable),
            values=values,
            imputed_mask=np.zeros(values.shape, dtype=bool),
            attributes=attributes.reset_index(drop=True),
        )

    @property
    def variable_names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.variables)

    @property
    def is_exercise_test(self) -> bool:
        """Whether time is in seconds and a VO2 variable is present."""
        return self.time_axis == SECONDS_AXIS and not VO2_VARIABLES.isdisjoint(self.variable_names)

    @property
    def values_by_variable(self) -> dict[Variable, FloatArray]:
        return dict(zip(self.variables, self.values.T, strict=True))

    def get_values(self, variable_name: str) -> FloatArray:
        """Return a variable's column, shape (n_rows,), including imputed values."""
        return self.values[:, self.variable_names.index(variable_name)]

    def get_observed_values(self, variable_name: str) -> FloatArray:
        """Return a variable's column, shape (n_rows,), with imputed values replaced by NaN."""
        return np.where(
            self.imputed_mask[:, self.variable_names.index(variable_name)],
            np.nan,
            self.get_values(variable_name),
        )

    def split_by_subject(self, variable_name: str) -> list[FloatArray]:
        """Split a variable's column into one array per subject."""
        boundaries = np.searchsorted(self.subject_indices, np.arange(1, len(self.subjects)))
        return np.split(self.get_values(variable_name), boundaries)

    def count_observations(self, variable_name: str) -> IntArray:
        """Count each subject's non-NaN values of a variable, shape (n_subjects,)."""
        return np.bincount(
            self.subject_indices[~np.isnan(self.get_values(variable_name))],
            minlength=len(self.subjects),
        )

    def compute_subject_maxima(self, variable_name: str) -> FloatArray:
        """Compute each subject's maximum of a variable, ignoring NaN, shape (n_subjects,)."""
        return self._aggregate_by_subject(self.get_values(variable_name), "max")

    def compute_subject_means(self, variable_name: str) -> FloatArray:
        """Compute each subject's mean of a variable, ignoring NaN, shape (n_subjects,)."""
        return self._aggregate_by_subject(self.get_values(variable_name), "mean")

    def get_numeric_attribute(self, attribute_name: str) -> FloatArray:
        """Return an attribute as floats, shape (n_subjects,), NaN where absent or non-numeric."""
        if attribute_name not in self.attributes:
            return np.full(len(self.subjects), np.nan)
        return pd.to_numeric(self.attributes[attribute_name], errors="coerce").to_numpy(dtype=float)

    def get_attribute_categories(self) -> dict[str, list[str]]:
        """Map each categorical attribute, such as sex, to its sorted distinct values."""
        categories = {}
        for name in map(str, self.attributes):
            values = set(self.attributes[name].tolist()) - {""}
            is_numeric = (
                name in _NUMERIC_ATTRIBUTES and np.isfinite(self.get_numeric_attribute(name)).any()
            )
            if 2 <= len(values) <= min(_MAX_CATEGORIES, len(self.subjects) // 2) and not is_numeric:
                categories[name] = sorted(values, key=make_natural_sort_key)
        return categories

    def compute_time_ranges(self) -> tuple[FloatArray, FloatArray]:
        """Compute each subject's first and last time, NaN for a subject without rows."""
        return self._aggregate_by_subject(self.times, "min"), self._aggregate_by_subject(
            self.times, "max"
        )

    def _aggregate_by_subject(self, values: FloatArray, aggregation: str) -> FloatArray:
        aggregates = pd.Series(values).groupby(self.subject_indices).agg(aggregation)
        return aggregates.reindex(range(len(self.subjects))).to_numpy(dtype=float)

    def replace_variables(self, values_by_variable: dict[Variable, FloatArray]) -> Cohort:
        """Return a copy with new variables. A variable with an existing name keeps its mask."""
        masks_by_name = dict(zip(self.variable_names, self.imputed_mask.T, strict=True))
        empty_mask = np.zeros(len(self.times), dtype=bool)
        return replace(
            self,
            variables=tuple(values_by_variable),
            values=np.array(list(values_by_variable.values())).T,
            imputed_mask=np.array(
                [masks_by_name.get(variable.name, empty_mask) for variable in values_by_variable]
            ).T,
        )

    def get_attribute_lists(self) -> dict[str, list[str]]:
        """Return a mutable copy of the attributes, in the format of `replace_attributes`."""
        return {str(name): list(texts) for name, texts in self.attributes.items()}

    def replace_attributes(self, attribute_lists: dict[str, list[str]]) -> Cohort:
        """Return a copy with new attributes. Each list has one string per subject."""
        table = pd.DataFrame(attribute_lists, index=self.attributes.index, dtype=object)
        return replace(self, attributes=table)

    def mask_imputed_values(self) -> Cohort:
        """Return a copy with imputed values replaced by NaN."""
        return replace(self, values=np.where(self.imputed_mask, np.nan, self.values))

    def add_imputed_values(self, values: FloatArray) -> Cohort:
        """Return a copy with `values`, marking previously missing entries as imputed."""
        imputed_mask = np.isnan(self.values) & ~np.isnan(values)
        return replace(self, values=np.asfortranarray(values), imputed_mask=imputed_mask)

    def select_rows(self, indexer: BoolArray | IntArray) -> Cohort:
        """Return a copy with the rows selected by `indexer`. All subjects are retained."""
        return replace(
            self,
            subject_indices=self.subject_indices[indexer],
            times=self.times[indexer],
            values=np.asfortranarray(self.values[indexer]),
            imputed_mask=self.imputed_mask[indexer],
        )

    def select_subjects(self, mask: BoolArray) -> Cohort:
        """Return a copy with the subjects selected by `mask`, shape (n_subjects,)."""
        subset = self.select_rows(mask[self.subject_indices])
        return replace(
            subset,
            subjects=tuple(
                name for name, is_selected in zip(self.subjects, mask, strict=True) if is_selected
            ),
            subject_indices=(np.cumsum(mask) - 1)[subset.subject_indices],
            attributes=self.attributes[mask].reset_index(drop=True),
        )


def _compute_row_order(subject_indices: IntArray, times: FloatArray) -> IntArray | slice:
    """Return an indexer that sorts rows by subject and time.

    Most inputs are already sorted, fully or by time, and checking is cheaper than sorting.
    """
    is_nondecreasing = times[1:] >= times[:-1]
    if (
        (subject_indices[1:] > subject_indices[:-1])
        | ((subject_indices[1:] == subject_indices[:-1]) & is_nondecreasing)
    ).all():
        return slice(None)
    if is_nondecreasing.all():  # NumPy uses radix sort for small integer types
        return np.argsort(
            subject_indices.astype(np.min_scalar_type(subject_indices.max())), kind="stable"
        )
    return np.lexsort((times, subject_indices))


def make_natural_sort_key(name: str) -> tuple[list[str], str]:
    """Return a case-insensitive sort key that orders `s2` before `s10`."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [part.zfill(24) if index % 2 else part for index, part in enumerate(parts)], name
