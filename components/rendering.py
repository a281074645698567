"""Page model, and the diff that sends only changed content to the browser.

Each request builds the whole page: a static component tree per region, with dynamic components in
it. While a region's tree is unchanged the browser keeps its components, so a slider keeps its focus
and an unchanged chart is not redrawn.
"""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import dash_ag_grid as dag
import orjson
from dash import dcc, html
from dash.development.base_component import Component

from curvekin.components.widgets.elements import build_image_export_buttons
from curvekin.components.widgets.locale_text import get_grid_locale_text
from curvekin.reporting.figures.style import Figure

# The content property of each kind of dynamic component
DYNAMIC_PROPERTIES = {
    "chart": "figure",
    "block": "children",
    "table": "rowData",
    "control": "value",
    "switch": "aria-checked",
}

# Column options for wrapped text
WRAPPED_COLUMN = {"wrapText": True, "autoHeight": True}

_ROW_HEIGHT, _MAX_VISIBLE_ROWS = 34, 12


def build_button_column(field: str) -> dict[str, Any]:
    """Return a column of buttons, labeled by `field`. A row's `action` is `[name, *arguments]`."""
    size = {"flex": 0, "width": 92, "resizable": False}
    return {
        "field": field,
        "headerName": "",
        "cellRenderer": "ButtonCell",
        "sortable": False,
    } | size


def serialize_json(content: object) -> bytes:
    """Serialize components and NumPy arrays to JSON with sorted keys."""
    # The order of a component's properties differs between processes.
    return orjson.dumps(
        content, _to_json_compatible, orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_SORT_KEYS
    )


def compute_fingerprint(content: object) -> str:
    """Return a 64-bit hash of the JSON form of `content`, in hexadecimal."""
    return hashlib.blake2b(serialize_json(content), digest_size=8).hexdigest()


def _to_json_compatible(value: Any) -> Any:
    return value.to_plotly_json() if isinstance(value, Component) else value.tolist()


@dataclass(frozen=True)
class DynamicComponent:
    """A component whose `content` is updated without rebuilding its region."""

    kind: str
    component: Component
    content: Any


@dataclass
class RegionBuilder:
    """The component tree of one page region. Dynamic components' names are unique per page."""

    children: list[Any] = field(default_factory=list)
    dynamic_components: dict[str, DynamicComponent] = field(default_factory=dict)
    is_validation_pending: bool = False

    def register_component(
        self, kind: str, name: str, component: Component, content: Any
    ) -> Component:
        """Assign `component` its id, record its `content`, and return it."""
        component.id = {"kind": kind, "name": name}  # type: ignore[attr-defined]
        self.dynamic_components[name] = DynamicComponent(kind, component, content)
        return component

    def register_block(self, name: str, children: Any, class_name: str = "") -> Component:
        """Return a `Div` with dynamic `children`."""
        # A Dash component without children is falsy, and `if block` would drop it.
        return self.register_component("block", name, html.Div("", className=class_name), children)

    def register_chart(
        self,
        name: str,
        figure: Figure,
        target_control: str | None = None,
        *,
        selects_subject: bool = True,
    ) -> Component:
        """Return a graph with image export buttons, which save it under `name`.

        A click on a subject's point selects that subject if `selects_subject`. A click on another
        point sets `target_control` to the point's `customdata`.
        """
        height = figure["layout"].pop("height")
        figure["layout"].setdefault("meta", {}).update(
            targetControl=target_control, selectsSubject=selects_subject
        )
        config: Any = {"displayModeBar": False, "showSendToCloud": False, "showTips": False}
        graph = dcc.Graph(config=config, responsive=True, style={"height": height})
        data_attributes: dict[str, Any] = {"data-name": name}
        children = [
            self.register_component("chart", name, graph, figure),
            build_image_export_buttons(),
        ]
        return html.Div(children, className="chart", **data_attributes)

    def register_table(
        self,
        name: str,
        columns: list[dict[str, Any]],
        rows: list[dict[str, Any]],
        expected_row_count: int,
    ) -> Component:
        """Return an AG Grid of `rows`, each of which needs an `id`.

        The height depends on `expected_row_count` and not on `rows`, so that filtering does not
        rebuild the region.
        """
        grid = dag.AgGrid(
            columnDefs=columns,
            defaultColDef={"flex": 1, "minWidth": 90, "resizable": True, "cellDataType": False},
            getRowId="params.data.id",
            rowClassRules={
                "is-selected": "params.data.selected",
                "is-rejected": "params.data.rejected",
                "is-removed": "params.data.removed",
            },
            dashGridOptions={
                "rowHeight": _ROW_HEIGHT,
                "headerHeight": _ROW_HEIGHT,
                "animateRows": False,
                # Otherwise an off-screen grid is empty, also for screen readers and screenshots.
                "suppressContentVisibilityAuto": True,
                "singleClickEdit": True,
                "stopEditingWhenCellsLoseFocus": True,
                "enterNavigatesVerticallyAfterEdit": True,
                "localeText": get_grid_locale_text(),
            },
            style={
                "height": (min(max(expected_row_count, 3), _MAX_VISIBLE_ROWS) + 1) * _ROW_HEIGHT + 4
            },
        )
        return self.register_component("table", name, grid, rows)

    def render_children(self) -> list[Any]:
        """Return the component tree with all dynamic content inserted."""
        for dynamic in self.dynamic_components.values():
            setattr(dynamic.component, DYNAMIC_PROPERTIES[dynamic.kind], dynamic.content)
        return self.children


@dataclass
class PageLayout:
    """The regions of a page. If `keeps_panel`, the browser keeps its current side panel."""

    panel: RegionBuilder = field(default_factory=RegionBuilder)
    results: RegionBuilder = field(default_factory=RegionBuilder)
    # The Export menu's list of columns
    export_columns: RegionBuilder = field(default_factory=RegionBuilder)
    keeps_panel: bool = False
    # Whether the cohort consists of exercise tests, or None if unknown
    is_exercise: bool | None = None
    # The step title and completed fraction of a page with partial results
    progress: tuple[str, float] | None = None

    def get_control_values(self) -> dict[str, Any]:
        """Return the value of each control by name."""
        components = self.panel.dynamic_components | self.results.dynamic_components
        return {
            name: dynamic.content
            for name, dynamic in components.items()
            if dynamic.kind == "control"
        }


def compute_updates(
    page: PageLayout, client_fingerprints: dict[str, str]
) -> list[tuple[Any, dict[str, Any]]]:
    """Return `(id, properties)` for all content that differs from `client_fingerprints`.

    The last update stores the new fingerprints. Controls are omitted: the user changes them too, so
    `assets/controls.js` compares their values.
    """
    updates: list[tuple[Any, dict[str, Any]]] = []
    fingerprints = {}
    regions = {"panel": page.panel, "results": page.results, "export-columns": page.export_columns}
    for region_id, region in regions.items():
        if region_id == "panel" and page.keeps_panel:
            fingerprints[region_id] = client_fingerprints.get(region_id, "")
            continue
        components = {
            name: dynamic
            for name, dynamic in region.dynamic_components.items()
            if dynamic.kind != "control"
        }
        fingerprints[region_id] = compute_fingerprint(region.children)
        fingerprints |= {
            name: compute_fingerprint(dynamic.content) for name, dynamic in components.items()
        }
        if fingerprints[region_id] != client_fingerprints.get(region_id):
            # Dash loses a component that moves between regions, unless both are cleared first.
            updates = [
                (region_id, {"children": None}),
                *updates,
                (region_id, {"children": region.render_children()}),
            ]
            continue
        updates += [
            (
                {"kind": dynamic.kind, "name": name},
                {DYNAMIC_PROPERTIES[dynamic.kind]: dynamic.content},
            )
            for name, dynamic in components.items()
            if fingerprints[name] != client_fingerprints.get(name)
        ]
    return [*updates, ("shown", {"data": fingerprints})]
