"""Selection of subjects by attribute filters."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from curvekin.algorithms._typing import BoolArray
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import InputError
from curvekin.cohort.io.values.numbers import parse_number
from curvekin.cohort.model import Cohort


def evaluate_filters(cohort: Cohort, filters: Iterable[str]) -> BoolArray:
    """Return a mask of the subjects that match filters such as `sex=female` and `age>=18`.

    Filters with the same attribute and operator are combined with OR, and others with AND. A
    missing number fails every comparison.
    """
    masks: dict[tuple[str, str], BoolArray] = defaultdict(
        lambda: np.zeros(len(cohort.subjects), bool)
    )
    for expression in filters:
        name, operator, value = _parse_filter(cohort, expression)
        if operator == "=":
            masks[name, operator] |= (cohort.attributes[name].str.casefold() == value).to_numpy()
        else:
            compare = np.greater_equal if operator == ">=" else np.less_equal
            masks[name, operator] |= compare(
                cohort.get_numeric_attribute(name), parse_number(value, ".")
            )
    mask: BoolArray = np.all([np.ones(len(cohort.subjects), bool), *masks.values()], axis=0)
    return mask


def subset_cohort(cohort: Cohort, mask: BoolArray) -> Cohort:
    """Select the subjects in `mask`, and drop variables left without observations."""
    cohort = cohort.select_subjects(mask)
    columns = cohort.values_by_variable.items()
    present = {variable: values for variable, values in columns if not np.isnan(values).all()}
    if not present:
        raise InputError(diagnostics.NoObservations())
    return cohort.replace_variables(present)


def _parse_filter(cohort: Cohort, expression: str) -> tuple[str, str, str]:
    names, text = tuple(map(str, cohort.attributes)), expression.casefold().strip()
    for name in (name for name in names if text.startswith(name.casefold())):
        rest = text.removeprefix(name.casefold()).lstrip()
        for operator in (operator for operator in ("=", ">=", "<=") if rest.startswith(operator)):
            value = rest.removeprefix(operator).strip()
            if operator == "=" or np.isfinite(parse_number(value, ".")):
                return name, operator, value
    raise InputError(diagnostics.UnknownFilter(expression, names))
