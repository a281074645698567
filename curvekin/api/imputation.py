"""`impute_cohort` and its result, the counterpart of `curvekin impute`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from curvekin.analyses.imputation.pipeline import ImputationOutput, run_imputation
from curvekin.analyses.spec import CorrectionAction
from curvekin.api.errors import CurvekinError
from curvekin.api.figures import plot_cohort
from curvekin.api.keywords import IMPUTATION_KEYWORDS, accept_settings
from curvekin.api.loading import CohortSource, build_request
from curvekin.api.output_files import WrittenFiles
from curvekin.api.resolution import ResolvedAnalysis, resolve_request
from curvekin.api.result import AnalysisResult
from curvekin.api.runtime import report_diagnostics
from curvekin.api.sources import PathLike, Sources, to_path
from curvekin.api.summaries import summarize_imputation
from curvekin.reporting.export.registry import Exporter

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class ImputationAnalysis(AnalysisResult):
    """A cohort whose missing values `method` has imputed. `imputed` holds the arrays."""

    _sheet_name = "filled"

    def __init__(self, analysis: ResolvedAnalysis, output: ImputationOutput) -> None:
        super().__init__(analysis, output.diagnostics)
        self.imputed = output.imputed
        self.method = output.imputed.imputation.method

    def to_frame(self, *, mark_filled: bool = False) -> pd.DataFrame:
        """Return the completed table, with 95% intervals if the method is probabilistic.

        `mark_filled` adds a column that names the imputed variables of each row.
        """
        return self._export_frame(partial(self._build_table, mark_filled=mark_filled))

    def get_draws(self) -> pd.DataFrame:
        """Return the multiple imputations, stacked and numbered in the first column."""
        if not self._analysis.spec.settings.draws:
            raise CurvekinError("get_draws() requires impute_cohort(..., draws=N) with N >= 1")
        return self._export_frame(self._build_draws_table)

    def plot_curves(self, subject: object = None) -> Figure:
        """Plot a sample of the completed curves, and highlight `subject`."""
        with self._analysis.open_exporter() as exporter:
            return plot_cohort(self.imputed.cohort, exporter, subject)

    def write_table(
        self, path: PathLike, *, key_path: PathLike | None = None, mark_filled: bool = False
    ) -> WrittenFiles:
        """Write `to_frame()` as .csv, .tsv or .xlsx, and any draws to `<stem>_draws` beside it."""
        path = to_path(path)
        build_table = partial(self._build_table, mark_filled=mark_filled)
        builders: dict[Path, tuple[str, Any]] = {path: (self._sheet_name, build_table)}
        if self._analysis.spec.settings.draws:
            builders[path.with_stem(f"{path.stem}_draws")] = "draws", self._build_draws_table
        return self._write_tables(builders, key_path)

    def _build_table(self, exporter: Exporter, *, mark_filled: bool = False) -> pd.DataFrame:
        return exporter.build_imputed_table(self.imputed, mark_imputed=mark_filled)

    def _build_draws_table(self, exporter: Exporter) -> pd.DataFrame:
        return exporter.build_draws_table(self.imputed)

    def _summarize(self, exporter: Exporter) -> list[str]:
        return summarize_imputation(self.imputed)


@accept_settings(IMPUTATION_KEYWORDS)
def impute_cohort(
    data: CohortSource,
    *,
    roster: Sources | None = None,
    remove: object = None,
    pseudonymize: bool | None = None,
    language: str | None = None,
    **settings: Any,
) -> ImputationAnalysis:
    """Impute the missing values in the rows that were read, or on a regular grid with `step`.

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
    with request.open_context(use_dask=False) as context:
        analysis = resolve_request(request, context)
        output = run_imputation(analysis.spec, context)
        report_diagnostics(output.diagnostics)
    return ImputationAnalysis(analysis, output)
