"""`screen_squad` and its result, the counterpart of `curvekin squad`."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from curvekin.analyses.loading.pipeline import load_cohort
from curvekin.analyses.screening.pipeline import SquadScreening, run_screening
from curvekin.analyses.spec import CorrectionAction
from curvekin.api.errors import CurvekinError
from curvekin.api.figures import check_subject, convert_figure
from curvekin.api.keywords import SCREENING_KEYWORDS, accept_settings
from curvekin.api.loading import CohortSource, build_request
from curvekin.api.resolution import ResolvedAnalysis, resolve_request
from curvekin.api.result import AnalysisResult
from curvekin.api.runtime import report_diagnostics
from curvekin.api.sources import Sources
from curvekin.api.summaries import summarize_screening
from curvekin.cohort.errors import Diagnostic
from curvekin.reporting.export.registry import Exporter

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class SquadAnalysis(AnalysisResult):
    """Measures, flags and ranks of exercise tests.

    Attributes:
        screening: Each test's measures, thresholds and flags, and the tiers.
        saved_comparison: Whether the clusters match those of the saved analysis, or None.
    """

    _sheet_name = "squad"

    def __init__(
        self,
        analysis: ResolvedAnalysis,
        screening: SquadScreening,
        load_diagnostics: tuple[Diagnostic, ...],
    ) -> None:
        self.screening = screening
        self.saved_comparison = analysis.compare_with_saved(screening.clustering)
        diagnostics = self.saved_comparison, *load_diagnostics, *screening.diagnostics
        super().__init__(analysis, tuple(filter(None, diagnostics)), screening.clustering)

    def plot_scores(self, subject: object = None) -> Figure:
        """Plot each test's ranking measure by cluster, and highlight `subject`."""
        from curvekin.reporting.figures.screening import plot_squad_scores

        with self._analysis.open_exporter() as exporter:
            squad = self._export_screening(exporter)
            if not (squad.tiers and squad.scores):
                raise CurvekinError("plot_scores() requires tests that are clustered and ranked")
            selected = None if subject is None else check_subject(subject, squad.screenings)
            return convert_figure(plot_squad_scores(squad, selected))

    def _export_screening(self, exporter: Exporter) -> SquadScreening:
        pseudonyms = exporter.pseudonyms
        return pseudonyms.pseudonymize_squad(self.screening) if pseudonyms else self.screening

    def _build_table(self, exporter: Exporter) -> pd.DataFrame:
        return exporter.build_squad_table(self.screening)

    def _summarize(self, exporter: Exporter) -> list[str]:
        return summarize_screening(self._export_screening(exporter))


@accept_settings(SCREENING_KEYWORDS)
def screen_squad(
    data: CohortSource,
    *,
    roster: Sources | None = None,
    remove: object = None,
    pseudonymize: bool | None = None,
    language: str | None = None,
    **settings: Any,
) -> SquadAnalysis:
    """Measure, flag and rank cardiopulmonary exercise tests.

    `data`, `roster`, `remove`, `pseudonymize` and `language` are as in `read_cohort`.
    """
    request = build_request(
        data,
        settings,
        roster=roster,
        corrections={CorrectionAction.REMOVE: remove},
        pseudonymize=pseudonymize,
        language=language,
    )
    with request.open_context() as context:
        analysis = resolve_request(request, context, needs_clusters=True)
        report_diagnostics(load_diagnostics := load_cohort(analysis.spec, context).diagnostics)
        screening = run_screening(analysis.spec, context)
        report_diagnostics(screening.diagnostics)
    return SquadAnalysis(analysis, screening, load_diagnostics)
