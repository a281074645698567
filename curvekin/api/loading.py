"""`read_cohort` and its result, the counterpart of `curvekin convert`."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from curvekin.analyses.loading.pipeline import LoadResult, load_cohort
from curvekin.analyses.spec import CorrectionAction
from curvekin.api.errors import CurvekinError
from curvekin.api.figures import plot_cohort
from curvekin.api.keywords import LOADING_KEYWORDS, accept_settings
from curvekin.api.request import AnalysisRequest
from curvekin.api.resolution import ResolvedAnalysis, resolve_request
from curvekin.api.result import AnalysisResult
from curvekin.api.runtime import report_diagnostics
from curvekin.api.sources import Sources
from curvekin.reporting.export.registry import Exporter
from curvekin.reporting.i18n.punctuation import join_items, prepend_title
from curvekin.reporting.text.summary import format_subject_count

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class LoadedCohort(AnalysisResult):
    """The subjects that were read, before any cleaning. `cohort` holds their arrays.

    An analysis of it inherits its arguments, and reuses its cache.
    """

    _sheet_name = "tidy"

    def __init__(self, analysis: ResolvedAnalysis, loaded: LoadResult) -> None:
        super().__init__(analysis, loaded.diagnostics)
        self.cohort = loaded.cohort

    def plot_curves(self, subject: object = None) -> Figure:
        """Plot a sample of the curves, and highlight `subject`."""
        with self._analysis.open_exporter() as exporter:
            return plot_cohort(self.cohort, exporter, subject)

    def _build_table(self, exporter: Exporter) -> pd.DataFrame:
        return exporter.build_tidy_table(self.cohort)

    def _summarize(self, exporter: Exporter) -> list[str]:
        cohort = self.cohort
        if exporter.pseudonyms:
            cohort = exporter.pseudonyms.pseudonymize_cohort(cohort)
        subjects = format_subject_count(cohort, len(cohort.subjects))
        return [prepend_title(subjects, join_items(cohort.variable_names))]


type CohortSource = LoadedCohort | Sources


@accept_settings(LOADING_KEYWORDS)
def read_cohort(
    data: CohortSource,
    *,
    roster: Sources | None = None,
    remove: object = None,
    pseudonymize: bool | None = None,
    language: str | None = None,
    **settings: Any,
) -> LoadedCohort:
    """Read files or DataFrames into a cohort.

    Args:
        data: A file, directory, zip or saved analysis; a DataFrame in any layout that a file may
            have; a list of those; a dict of DataFrames by subject; or a `LoadedCohort`.
        roster: Tables with a row per subject, which add or correct attributes.
        remove: A subject or a list of subjects to drop.
        pseudonymize: Whether tables, figures and messages replace names with pseudonyms.
        language: "en" or "zh", for messages, figures and reports.
    """
    request = build_request(
        data,
        settings,
        roster=roster,
        corrections={CorrectionAction.REMOVE: remove},
        pseudonymize=pseudonymize,
        language=language,
    )
    with request.open_context(use_dask=False) as context:
        analysis = resolve_request(request, context)
        loaded = load_cohort(analysis.spec, context)
        report_diagnostics(loaded.diagnostics)
    return LoadedCohort(analysis, loaded)


def build_request(data: CohortSource, settings: dict[str, Any], **inputs: Any) -> AnalysisRequest:
    """Extend the request of a loaded cohort, or else store `data` in a new request."""
    if isinstance(data, LoadedCohort):
        return data._analysis.request.extend(settings, **inputs)
    request = AnalysisRequest().extend(settings, data=data, **inputs)
    if not (request.uploads or request.input_paths):
        raise CurvekinError("data must contain at least one file or DataFrame")
    return request
