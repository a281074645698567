"""Every page and tab of every method renders, and its charts are valid Plotly figures."""

import numpy as np
import plotly.graph_objects as go
import pytest

from curvekin.analyses.methods.registry import METHODS
from curvekin.analyses.preprocessing.pipeline import preprocess_cohort
from curvekin.components.displayed_clustering import DisplayedClustering
from curvekin.components.pages.groups.page import build_tabs
from curvekin.components.routing import PAGE_BUILDERS, render_page
from curvekin.components.view_request import ViewRequest
from tests.support.synthetic_data import make_three_cluster_table

MARKUP_NAME = '<a href="x">y</a>'


@pytest.mark.parametrize("method", METHODS)
def test_charts_are_valid_and_names_are_escaped(make_analysis, method):
    table = (
        make_three_cluster_table()
        .replace({"s0": MARKUP_NAME})
        .rename(columns={"drift": "<b>drift"})
    )
    table["third"] = np.cos(table["lift"])
    analysis, context = make_analysis(table, method=method, k=3)
    default_view, preprocessed = (
        ViewRequest(analysis, "groups", {}, 3),
        preprocess_cohort(analysis, context),
    )
    tabs = build_tabs(DisplayedClustering.from_view(default_view, preprocessed, context))
    views = [(page, None) for page in PAGE_BUILDERS] + [("groups", tab) for tab in tabs]
    charts = {}
    for page, tab in views:
        components = render_page(
            ViewRequest(analysis, page, {"tab": tab, "selected": MARKUP_NAME}, 3), context
        ).results.dynamic_components
        charts |= {
            name: dynamic.content for name, dynamic in components.items() if dynamic.kind == "chart"
        }
    assert {"preview", "curves", "subject", "holding", "filled"} <= charts.keys()
    for name, chart in charts.items():
        serialized = go.Figure(chart).to_plotly_json()
        assert "<a href" not in str(serialized), name
        assert "<b>drift" not in str(serialized), name
