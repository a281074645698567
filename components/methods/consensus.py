"""Diagnostic tab of the consensus method: agreement among its five distance views."""

from functools import partial

from curvekin.algorithms.cluster.consensus_views import DistanceView
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.methods.consensus import ConsensusModel
from curvekin.cohort.errors import N_
from curvekin.components.displayed_clustering import DisplayedClustering
from curvekin.components.methods.dispatch import TabSpec, build_method_tabs
from curvekin.components.rendering import RegionBuilder
from curvekin.components.view_request import ViewRequest
from curvekin.components.widgets.elements import build_card, build_html_table
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.methods.consensus import VIEW_LABELS, plot_view_overlap, plot_view_support

_VIEW_DESCRIPTIONS = {
    DistanceView.DTW: N_("The values, with timing free to vary a little (DTW)"),
    DistanceView.DERIVATIVE_DTW: N_("The rises and falls, at any level (DTW of slopes)"),
    DistanceView.CROSS_CORRELATION: N_("The whole curve, slid to its best match"),
    DistanceView.MSM: N_("The cost of making one curve the other, length included (MSM)"),
    DistanceView.MINIROCKET: N_("How often small shapes occur, wherever they do"),
}


@build_method_tabs.register
def _build_tabs(
    model: ConsensusModel, _full_model: ConsensusModel, _clusterings: DisplayedClustering
) -> dict[str, TabSpec]:
    return {"views": TabSpec(N_("Where the views agree"), partial(_render_views_tab, model))}


def _render_views_tab(
    model: ConsensusModel,
    region: RegionBuilder,
    view_request: ViewRequest,
    clusterings: DisplayedClustering,
    _context: ExecutionContext,
) -> None:
    """Add each view's support for each member, a table of the views and their neighbor overlap."""
    clustering = clusterings.displayed
    selected = view_request.get_option("selected", clustering.problem.cohort.subjects)
    hint = _(
        "How many of a member’s {count} nearest others, in each view, are in its own group. A dark "
        "column means that all views agree. Click one to highlight it."
    ).format(count=model.neighbor_count)
    rows = [
        [_(VIEW_LABELS[view]), _(_VIEW_DESCRIPTIONS[view]), f"{support.mean():.0%}"]
        for view, support in zip(DistanceView, model.support, strict=True)
    ]
    region.children += [
        build_card(
            _("Which views back each member"),
            region.register_block("support hint", hint),
            region.register_chart("support", plot_view_support(clustering, model, selected)),
        ),
        build_card(
            _("The five views"),
            _("All count equally. Support is the mean of a row above."),
            region.register_block(
                "views", build_html_table([_("View"), _("Compares"), _("Support")], rows)
            ),
            width=6,
        ),
        build_card(
            _("How alike the views are"),
            _("The share of nearest others that two views have in common."),
            region.register_chart("overlap", plot_view_overlap(model)),
            width=6,
        ),
    ]
