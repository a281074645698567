"""Optional charts and tables of a clustering method, dispatched on the type of its fitted model."""

from functools import singledispatch

import pandas as pd

from curvekin.analyses.clustering.model import FittedModel
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.reporting.figures.captioned import CaptionedFigure


@singledispatch
def build_overview_charts(
    _model: FittedModel, _clustering: ClusteringResult, _selected: str | None
) -> list[CaptionedFigure]:
    """Build the charts that accompany the cluster curves, on the page and in the report.

    The report passes a clustering whose `members` and `labels` are sorted by subject name.
    """
    return []


@singledispatch
def build_report_charts(
    _model: FittedModel, _clustering: ClusteringResult
) -> list[CaptionedFigure]:
    """Build the diagnostic charts that end the report's section on the fit."""
    return []


@singledispatch
def build_method_tables(
    _model: FittedModel, _clustering: ClusteringResult
) -> dict[str, pd.DataFrame]:
    """Build the method's export tables, keyed by file stem."""
    return {}
