"""Diagnostic tab of the sparse model: α projection, discriminant curves and basis selection."""

from functools import partial

import numpy as np
from dash.development.base_component import Component

from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.methods.sparse.basis_selection import BASIS_ERROR_TOLERANCE
from curvekin.analyses.methods.sparse.fit import SparseModel
from curvekin.cohort.errors import N_
from curvekin.components.displayed_clustering import DisplayedClustering
from curvekin.components.methods.dispatch import TabSpec, build_method_tabs
from curvekin.components.rendering import RegionBuilder
from curvekin.components.view_request import ViewRequest
from curvekin.components.widgets.controls import build_setting_control
from curvekin.components.widgets.elements import build_card, build_swatch
from curvekin.reporting.i18n.punctuation import get_sentence_separator
from curvekin.reporting.i18n.translation import _, ngettext
from curvekin.reporting.methods import sparse


@build_method_tabs.register
def _build_tabs(
    model: SparseModel, full_model: SparseModel, _clusterings: DisplayedClustering
) -> dict[str, TabSpec]:
    render = partial(_render_model_tab, model, full_model)
    return {"model": TabSpec(N_("Inside the model"), render, ("dimensions",))}


def _render_model_tab(
    displayed_model: SparseModel,
    full_model: SparseModel,
    region: RegionBuilder,
    view: ViewRequest,
    clusterings: DisplayedClustering,
    _context: ExecutionContext,
) -> None:
    """Add the projection cards and the cross-validation error by basis size."""
    if len(displayed_model.solution.axes.directions):
        region.children += _build_projection_cards(
            region, view, clusterings.displayed, displayed_model
        )
    hint = _(
        "The error on runs of readings that were held out, in ten folds. The automatic choice is "
        "the fewest within {excess:.0%} of the best. Click a point to choose."
    ).format(excess=BASIS_ERROR_TOLERANCE)
    chart = region.register_chart("basis-errors", sparse.plot_basis_errors(full_model), "basis")
    region.children.append(build_card(_("How many basis functions?"), hint, chart))


def _build_projection_cards(
    region: RegionBuilder, view: ViewRequest, clustering: ClusteringResult, model: SparseModel
) -> list[Component]:
    selected = view.get_option("selected", clustering.problem.cohort.subjects)
    alphas = model.solution.alphas
    if alphas.shape[1] == 1:
        hint = _(
            "Each subject on the one direction that parts the groups. Lines mark their centres."
        )
    else:
        hint = _("Each subject on the two directions that part the groups most.")
    if unprojected_count := int(np.isnan(alphas[:, 0]).sum()):
        template = ngettext(
            "One subject has too few readings to place.",
            "{count:,} subjects have too few readings to place.",
            unprojected_count,
        )
        hint += get_sentence_separator() + template.format(count=unprojected_count)
    control = None
    if clustering.k > 2:
        requested, dimensions_hint = view.spec.settings, _("Automatic: K − 1.")
        control = build_setting_control(
            region,
            "dimensions",
            requested,
            clustering.settings,
            hint=dimensions_hint,
            max_value=clustering.k - 1,
        )
    projection = region.register_chart(
        "projection", sparse.plot_projection(clustering, model, selected)
    )
    separation = region.register_chart(
        "separation", sparse.plot_discriminant_curves(clustering, model, view.chart_columns)
    )
    legend = [
        _("The weight of a reading in placing a subject. Far from zero, that time matters most."),
        *(
            build_swatch(name, color)
            for name, color, _axis in zip(("α₁", "α₂"), sparse.AXIS_COLORS, alphas.T, strict=False)
        ),
    ]
    return [
        build_card(
            _("The α projection"),
            region.register_block("projection hint", hint),
            projection,
            header_extra=control,
        ),
        build_card(
            _("When the groups differ"),
            region.register_block("separation hint", legend, "chart-legend"),
            separation,
        ),
    ]
