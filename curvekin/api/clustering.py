"""`cluster_cohort` and its result, the counterpart of `curvekin cluster`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from curvekin.analyses.clustering.comparison import replace_method
from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.prediction.pipeline import predict_new_subjects
from curvekin.analyses.preprocessing.pipeline import preprocess_cohort
from curvekin.analyses.settings.schema import SETTING_DECLARATIONS
from curvekin.analyses.spec import CorrectionAction
from curvekin.analyses.validation.missingness import cluster_with_masking, compute_masking_agreement
from curvekin.api import figures, summaries
from curvekin.api.comparison import ClusterComparison
from curvekin.api.keywords import CLUSTERING_KEYWORDS, accept_settings, convert_to_strings
from curvekin.api.loading import CohortSource, build_request
from curvekin.api.output_directory import check_output_directory, write_output_directory
from curvekin.api.output_files import WrittenFiles
from curvekin.api.prediction import predict_subjects
from curvekin.api.resolution import ResolvedAnalysis, resolve_request
from curvekin.api.result import AnalysisResult
from curvekin.api.runtime import report_diagnostics
from curvekin.api.sources import PathLike, Sources, to_path
from curvekin.cohort.io.output_detection import SUMMARY_FILE_NAME
from curvekin.reporting.export.bundle import ExportBundle
from curvekin.reporting.export.registry import Exporter, export_report, export_workbook
from curvekin.reporting.export.serialization import encode_summary_json, encode_table_files
from curvekin.reporting.text.prediction import build_prediction_table

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class ClusterAnalysis(AnalysisResult):
    """Validated clusters of a cohort. Tables number the clusters from 1, as the commands do.

    Attributes:
        k: The number of clusters.
        method: The method that was used.
        settings: The settings that the method used, with automatic choices resolved.
        clustering: The fitted model, 0-based labels, silhouettes and validation result.
        masking_agreement: The result of the `missing` experiment, or None.
        prediction: The predictions for `new_subjects`, or None.
        saved_comparison: Whether the clusters match those of the saved analysis, or None.
    """

    _sheet_name = "groups"

    def __init__(self, analysis: ResolvedAnalysis, context: ExecutionContext) -> None:
        spec = analysis.spec
        preprocessed = preprocess_cohort(spec, context)
        report_diagnostics(preprocessed.load_diagnostics)
        self._bundle = ExportBundle.from_spec(spec, context, every_k=False, summary_only=True)
        self.clustering = clustering = self._bundle.clustering
        self.k, self.method = clustering.k, str(clustering.settings.method)
        self.settings = self._bundle.effective_settings
        self.saved_comparison = analysis.compare_with_saved(clustering)
        self.masking_agreement, self.prediction = None, None
        diagnostics = [*self._bundle.data_diagnostics, *clustering.diagnostics]
        if spec.settings.missing:
            masked = cluster_with_masking(clustering, spec.settings.missing, context)
            self.masking_agreement = compute_masking_agreement(clustering, masked)
        if spec.newcomers:
            self.prediction = predict_new_subjects(spec, preprocessed, clustering, context)
            report_diagnostics(self.prediction.new_subjects.diagnostics)
            diagnostics += self.prediction.new_subjects.diagnostics
        if self.saved_comparison:
            diagnostics.insert(0, self.saved_comparison)
        super().__init__(analysis, tuple(diagnostics), clustering)

    def get_tables(self) -> dict[str, pd.DataFrame]:
        """Return every table of the workbook, by sheet name."""
        with self._analysis.open_exporter() as exporter:
            tables = self._export_full_bundle(exporter).tables
        return {name: table.reset_index(drop=True) for name, table in tables.items()}

    def predict(self, data: CohortSource) -> pd.DataFrame:
        """Assign new subjects to the clusters, which do not change. Return the `placed.csv` table.

        `data` takes what `read_cohort` takes. A roster may be among its files.
        """
        analysis, prediction = predict_subjects(self._analysis, self.clustering, data)
        with analysis.open_exporter() as exporter:
            bundle = exporter.prepare_bundle(replace(self._bundle, prediction=prediction))
            table = build_prediction_table(bundle.prediction or prediction, bundle.clustering)
            return exporter.sort_rows(table).reset_index(drop=True)

    def compare(self, method: str) -> ClusterComparison:
        """Cluster again with `method` at the same K, and compare the two partitions."""
        with self._analysis.request.open_context() as context:
            method = str(SETTING_DECLARATIONS["method"].domain.parse("method", method))
            spec = replace_method(self._analysis.spec, self.clustering, method)
            other = run_clustering(spec, context, evaluate_all_k=False)
        return ClusterComparison(self._analysis, self.clustering, other)

    def plot_curves(self, subject: object = None) -> Figure:
        """Plot each cluster's mean curves, one panel per variable, and highlight `subject`."""
        with self._analysis.open_exporter() as exporter:
            return figures.plot_clusters(exporter.prepare_bundle(self._bundle).clustering, subject)

    def plot_all(self) -> dict[str, Figure]:
        """Return the report's cluster figures by name. Which ones exist depends on the method."""
        with self._analysis.open_exporter() as exporter:
            return figures.plot_report_charts(exporter.prepare_bundle(self._bundle).clustering)

    def write_report(self, path: PathLike) -> None:
        """Write the self-contained HTML report."""
        self._write_file(path, lambda exporter: export_report(self._export_full_bundle(exporter)))

    def write_workbook(self, path: PathLike) -> None:
        """Write every table to one Excel workbook."""
        self._write_file(path, lambda exporter: export_workbook(self._export_full_bundle(exporter)))

    def write_files(
        self,
        directory: PathLike,
        *,
        report: bool = True,
        comparison: ClusterComparison | None = None,
        key_path: PathLike | None = None,
    ) -> WrittenFiles:
        """Write the output directory of `curvekin cluster`. An edited file is never overwritten.

        Without `report`, the report, workbook, further tables and saved analysis are skipped.
        `comparison` adds `compared.csv`. The pseudonym key is written to `key_path`.
        """
        directory, writer = to_path(directory), self._create_writer(key_path)
        with self._analysis.open_exporter() as exporter:
            check_output_directory(
                writer,
                directory,
                has_report=report,
                is_pseudonymized=exporter.is_pseudonymized,
                has_prediction=bool(self.prediction),
                has_comparison=bool(comparison),
            )
            if report:
                bundle = self._export_full_bundle(exporter)
                contents = encode_table_files(bundle)
                del contents[SUMMARY_FILE_NAME]
                contents["report.html"] = export_report(bundle)
                contents["results.xlsx"] = export_workbook(bundle)
            else:
                bundle = exporter.prepare_bundle(self._bundle)
                contents = {"groups.csv": exporter.encode_table(bundle.assignment_table)}
            if self.prediction:
                contents["placed.csv"] = exporter.encode_predictions(self.clustering)
            if comparison:
                contents["compared.csv"] = exporter.encode_table(comparison._build_table(exporter))
            contents[SUMMARY_FILE_NAME] = encode_summary_json(bundle, list(contents))
            saved_analysis = self._encode_saved_analysis(exporter) if report else None
            saved_path = write_output_directory(
                writer, directory, contents, saved_analysis, exporter
            )
        paths = tuple(directory / name for name in contents)
        return WrittenFiles(paths, bundle.omissions, saved_path)

    def _export_full_bundle(self, exporter: Exporter) -> ExportBundle:
        """Add the squad screening and the predictions, which only some outputs need."""
        bundle = ExportBundle.from_spec(exporter.spec, exporter.context, every_k=False)
        return exporter.prepare_bundle(bundle)

    def _build_table(self, exporter: Exporter) -> pd.DataFrame:
        return exporter.prepare_bundle(self._bundle).assignment_table

    def _summarize(self, exporter: Exporter) -> list[str]:
        bundle = exporter.prepare_bundle(replace(self._bundle, prediction=self.prediction))
        lines = summaries.summarize_clustering(bundle.clustering, self.masking_agreement)
        if bundle.prediction:
            lines += summaries.summarize_prediction(bundle.prediction, bundle.clustering)
        return lines


@accept_settings(CLUSTERING_KEYWORDS)
def cluster_cohort(
    data: CohortSource,
    *,
    roster: Sources | None = None,
    remove: object = None,
    set_aside: object = None,
    put_back: object = None,
    names: Mapping[int, str] | Sequence[str] | None = None,
    new_subjects: Sources | None = None,
    pseudonymize: bool | None = None,
    language: str | None = None,
    **settings: Any,
) -> ClusterAnalysis:
    """Cluster the subjects' curves, and test the clusters' separation and stability.

    Args:
        data, roster, remove, pseudonymize, language: As in `read_cohort`.
        set_aside: Subjects to list without a cluster.
        put_back: Subjects to cluster even if they are faulty or isolated.
        names: Cluster names by number, such as `{1: "Elite"}` or `["1=Elite"]`.
        new_subjects: Files or DataFrames of subjects to assign, for the report and the workbook.
    """
    request = build_request(
        data,
        settings,
        roster=roster,
        new_subjects=new_subjects,
        corrections={
            CorrectionAction.INCLUDE: put_back,
            CorrectionAction.EXCLUDE: set_aside,
            CorrectionAction.REMOVE: remove,
        },
        pseudonymize=pseudonymize,
        language=language,
    )
    with request.open_context() as context:
        analysis = resolve_request(
            request, context, needs_clusters=True, cluster_names=convert_to_strings(names)
        )
        return ClusterAnalysis(analysis, context)
