"""Converts an array of curves to the pipelines' input types, without reading or cleaning."""

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.containers import Observations
from curvekin.analyses.context import make_cache_key
from curvekin.analyses.diagnostics import TooFewSubjects
from curvekin.analyses.preprocessing.pipeline import PreprocessedCohort, PreprocessingParameters
from curvekin.analyses.spec import compute_digest
from curvekin.cohort.errors import InputError
from curvekin.cohort.model import Cohort, TimeAxis, Variable
from curvekin.cohort.preprocessing.grid import build_time_grid, compute_coverage


def build_array_cohort(curves: FloatArray, times: FloatArray) -> Cohort:
    """Build a cohort from `curves` of shape (n_subjects, n_times[, n_variables]).

    Subjects are named by their row index, so that the cohort's natural order is the row order.
    """
    observations = Observations.from_table(times, curves)
    return Cohort.from_rows(
        list(map(str, range(len(curves)))),
        observations.subject_indices,
        observations.times,
        TimeAxis(),
        {Variable(f"x{index}"): column for index, column in enumerate(observations.values.T)},
        {},
    )


def wrap_as_preprocessed(cohort: Cohort) -> PreprocessedCohort:
    """Return `cohort` unchanged as clustering input, with every observed variable an indicator."""
    indicators = tuple(
        name for name in cohort.variable_names if not np.isnan(cohort.get_values(name)).all()
    )
    if not indicators:
        raise InputError(TooFewSubjects())
    digests = (compute_digest(array.tobytes()) for array in (cohort.times, cohort.values))
    return PreprocessedCohort(
        key=make_cache_key("array", *digests),
        cohort=cohort,
        faults=(),
        coverage=compute_coverage(cohort, build_time_grid(cohort), indicators),
        excluded={},
        indicators=indicators,
        indicator_diagnostics=(),
        load_diagnostics=(),
        diagnostics=(),
        parameters=PreprocessingParameters(is_exercise=False, checked_variables=frozenset()),
    )
