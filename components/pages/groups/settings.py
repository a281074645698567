"""Side panel of the Groups page: controls for the clustering settings."""

from collections.abc import Container
from dataclasses import replace
from typing import Any

from dash import html

from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.methods.registry import METHODS, MethodSpec
from curvekin.analyses.preprocessing.pipeline import PreprocessedCohort
from curvekin.analyses.profiles.zongqi import has_vitals
from curvekin.analyses.settings.fields import AUTO, Stage
from curvekin.analyses.settings.schema import (
    MAX_CLUSTERS,
    SETTING_DECLARATIONS,
    get_setting_names,
)
from curvekin.cohort.errors import N_
from curvekin.components.rendering import RegionBuilder
from curvekin.components.view_request import ViewRequest
from curvekin.components.widgets.controls import build_setting_control
from curvekin.reporting.i18n.data_labels import translate_data_term
from curvekin.reporting.i18n.formatting import format_label
from curvekin.reporting.i18n.punctuation import prepend_title
from curvekin.reporting.i18n.translation import _

# The method whose controls are displayed when automatic selection gave no result
_FALLBACK_METHOD = "shape"


def add_clustering_controls(
    region: RegionBuilder,
    view: ViewRequest,
    preprocessed: PreprocessedCohort,
    clustering: ClusteringResult | None,
    omitted_settings: Container[str] = (),
) -> None:
    """Add a control for each clustering setting that applies to the method and cohort.

    The controls are added even if `clustering` is None, so that a setting that caused a failure can
    be changed. `omitted_settings` have their control beside a chart instead.
    """
    requested, cohort = view.spec.settings, preprocessed.cohort
    method = (clustering.settings.method if clustering else requested.method) or _FALLBACK_METHOD
    method_spec = METHODS[method]
    resolved = clustering.settings if clustering else requested
    resolved = replace(
        resolved,
        indicators=preprocessed.indicators if resolved.indicators is None else resolved.indicators,
    )
    selections = {
        f"{name}={value}": prepend_title(translate_data_term(name), translate_data_term(value))
        for name, values in cohort.get_attribute_categories().items()
        for value in values
    }
    control_options: dict[str, dict[str, Any]] = {
        "k": {"max_value": len(cohort.subjects)},
        "basis": {
            "max_value": method_spec.max_coefficients
            and method_spec.max_coefficients // len(resolved.indicators or "1")
        },
        "dimensions": {"max_value": (resolved.k or MAX_CLUSTERS) - 1},
        "indicators": {
            "options": {
                name: format_label(name)
                for name in (*preprocessed.indicators, *cohort.variable_names)
            },
            "hint": _("Automatic: the usual ones that the tests share.")
            if cohort.is_exercise_test
            else _("Automatic: those that most subjects have."),
        },
        "within": {"options": {AUTO: _("Everyone"), **selections}},
        "method": {
            "hint": _("In use: {method}.").format(method=_(method_spec.label)) if clustering else ""
        },
    }
    for name, hint in _collect_hints(method_spec, clustering).items():
        control_options.setdefault(name, {})["hint"] = _(hint)
    is_inapplicable = {
        "within": not selections and requested.within is None,
        "indicators": len(cohort.variable_names) == 1 and requested.indicators is None,
        "zongqi": not has_vitals(cohort) and not requested.zongqi,
        "dimensions": resolved.k in (1, 2),
        "seed": not method_spec.is_stochastic and not requested.missing,
    }
    names = [
        name
        for name in get_setting_names(Stage.CLUSTERING, method)
        if not is_inapplicable.get(name) and name not in omitted_settings
    ]
    controls = {
        name: build_setting_control(
            region, name, requested, resolved, **control_options.get(name, {})
        )
        for name in names
    }
    advanced = [controls[name] for name in names if SETTING_DECLARATIONS[name].is_advanced]
    region.children += [
        *(controls[name] for name in names if not SETTING_DECLARATIONS[name].is_advanced),
        html.Details([html.Summary(_("More settings")), *advanced]),
    ]


def _collect_hints(method_spec: MethodSpec, clustering: ClusteringResult | None) -> dict[str, str]:
    """Return, by setting, the untranslated hint on how its automatic value is selected."""
    hints = dict(method_spec.setting_hints)
    if clustering is None:
        return hints
    hints["k"] = clustering.model.describe_k_selection(clustering).hint
    if clustering.zongqi:
        hints["k"] = N_("Automatic: three, for the zongqi reading.")
    return hints | clustering.model.get_setting_hints()
