"""Comparison of two clusterings of one cohort: agreement, reassigned subjects and settings."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from curvekin.analyses import diagnostics
from curvekin.analyses.clustering.agreement import PartitionAgreement, compare_partitions
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.corrections.resolution import resolve_corrections
from curvekin.analyses.settings.fields import Stage
from curvekin.analyses.settings.schema import (
    SETTING_DECLARATIONS,
    TABLE_SETTINGS,
    get_setting_names,
)
from curvekin.analyses.spec import AnalysisSpec
from curvekin.cohort.errors import InputError


@dataclass(frozen=True)
class PartitionComparison(PartitionAgreement):
    """The agreement among the `subjects` that both clusterings contain, and the other subjects."""

    subjects: list[str]
    only_in_first: list[str]
    only_in_second: list[str]


def compare_clusterings(
    first_result: ClusteringResult, second_result: ClusteringResult
) -> PartitionComparison:
    """Compare two clusterings by subject name, since settings can change the members."""
    first_by_name, second_by_name = (
        dict(zip(result.member_names, result.labels, strict=True))
        for result in (first_result, second_result)
    )
    names = [name for name in first_by_name if name in second_by_name]
    first, second = (
        np.array([label_by_name[name] for name in names], dtype=np.int64)
        for label_by_name in (first_by_name, second_by_name)
    )
    return PartitionComparison(
        **vars(compare_partitions(first, second, (first_result.k, second_result.k))),
        subjects=names,
        only_in_first=[name for name in first_by_name if name not in second_by_name],
        only_in_second=[name for name in second_by_name if name not in first_by_name],
    )


def replace_method(spec: AnalysisSpec, clustering: ClusteringResult, method: str) -> AnalysisSpec:
    """Return `spec` with another `method`, at the K of `clustering`."""
    return replace(spec, settings=replace(spec.settings, method=method, k=clustering.k))


def apply_pinned_settings(
    spec: AnalysisSpec, pinned: Any, context: ExecutionContext
) -> AnalysisSpec:
    """Return `spec` with the settings and corrections of `pinned`, an unvalidated browser value."""
    if not isinstance(pinned, dict):
        raise InputError(diagnostics.InvalidSpec())
    parts = {name: pinned.get(name) for name in ("settings", "corrections")}
    pinned_spec = AnalysisSpec.parse({"uploads": [], "example": spec.example, **parts})
    changed = replace(
        spec,
        settings=pinned_spec.settings,
        corrections=pinned_spec.corrections,
        dormant_corrections=(),
    )
    return resolve_corrections(changed, context)[0]


def find_differing_settings(
    first_result: ClusteringResult, second_result: ClusteringResult
) -> list[str]:
    """List the settings that both methods use and whose resolved values differ."""
    first, second = (
        {name for stage in Stage for name in get_setting_names(stage, result.settings.method)}
        for result in (first_result, second_result)
    )
    return [
        name
        for name in sorted(SETTING_DECLARATIONS, key=lambda name: name != "method")
        if name in (first & second).difference(TABLE_SETTINGS)
        and getattr(first_result.settings, name) != getattr(second_result.settings, name)
    ]
