"""Optional tabs of a clustering method, dispatched on the type of its fitted model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import singledispatch

from curvekin.analyses.clustering.model import FittedModel
from curvekin.analyses.context import ExecutionContext
from curvekin.components.displayed_clustering import DisplayedClustering
from curvekin.components.rendering import RegionBuilder
from curvekin.components.view_request import ViewRequest


@dataclass(frozen=True)
class TabSpec:
    """The untranslated title and the renderer of a tab of the Groups page.

    `controls` names the settings whose controls are in the tab and not in the side panel.
    """

    title: str
    render: Callable[[RegionBuilder, ViewRequest, DisplayedClustering, ExecutionContext], None]
    controls: tuple[str, ...] = ()


@singledispatch
def build_method_tabs(
    _model: FittedModel, _full_model: FittedModel, _clusterings: DisplayedClustering
) -> dict[str, TabSpec]:
    """Return the method's tabs by name, given the models of the displayed and the full clustering.

    The two models have the same type, and differ only during a masking experiment.
    """
    return {}
