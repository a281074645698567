"""Cards that depend on validation: cluster profiles and associations with attributes."""

from typing import Any

from dash import html
from dash.development.base_component import Component

from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.components.rendering import RegionBuilder
from curvekin.components.widgets.elements import build_card, build_swatch
from curvekin.reporting.figures.style import get_cluster_color
from curvekin.reporting.i18n.data_labels import translate_data_term
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.text import associations
from curvekin.reporting.text.profiles import describe_clusters
from curvekin.reporting.text.summary import format_cluster_names


def build_profiles_card(region: RegionBuilder, clustering: ClusteringResult) -> Component:
    """Return the features that distinguish each cluster from the others."""
    profiles: list[Any] = [
        html.Div(
            [
                html.H3(build_swatch(name, get_cluster_color(cluster))),
                html.Ul(list(map(html.Li, descriptions))),
            ]
        )
        for cluster, (name, descriptions) in enumerate(
            zip(format_cluster_names(clustering), describe_clusters(clustering), strict=True)
        )
    ]
    if clustering.k == 1:
        profiles = [html.P(_("One group has nothing to be compared with."), className="hint")]
    hint = _(
        "The largest differences in the measured readings. Borderline members often change group "
        "when the cohort is resampled."
    )
    return build_card(
        _("What sets each group apart"),
        hint,
        region.register_block("profiles", profiles, "profiles"),
    )


def build_associations_card(region: RegionBuilder, clustering: ClusteringResult) -> Component:
    """Return the table of clusters against attributes, which is hidden if no attribute varies."""
    results = clustering.validation.associations if clustering.validation else []
    swatches = [
        build_swatch(name, get_cluster_color(cluster))
        for cluster, name in enumerate(format_cluster_names(clustering))
    ]
    headings: list[Any] = [_("Attribute"), _("Value"), *swatches, _("Effect size")]
    bodies = []
    for association in results:
        cells = associations.format_cluster_cells(association)
        class_name = "hint" if associations.is_nonsignificant(association, results) else ""
        effect_cell = [
            html.Strong(
                associations.describe_association(association, results), className=class_name
            ),
            html.Div(associations.format_effect_size(association), className="hint"),
        ]
        rows: list[list[Any]] = [
            [html.Td(text) for text in (translate_data_term(category), *category_cells)]
            for category, category_cells in cells.items()
        ]
        rows[0] = [
            html.Th(
                translate_data_term(association.attribute), rowSpan=len(rows), scope="rowgroup"
            ),
            *rows[0],
            html.Td(effect_cell, rowSpan=len(rows)),
        ]
        bodies.append(html.Tbody(list(map(html.Tr, rows))))
    head = html.Thead(html.Tr(list(map(html.Th, headings))))
    table = html.Div(
        html.Table([head, *bodies], className="data-table"), tabIndex=0, className="associations"
    )
    content = build_card(_("Groups against attributes"), _(associations.ASSOCIATIONS_HINT), table)
    return region.register_block("associations", content if results else None, "w12 hide-if-empty")
