"""Registry of exportable files by name, used by the dashboard and the command line."""

import io
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from curvekin.algorithms._typing import FloatArray
from curvekin.analyses.archive.serialization import ARCHIVE_SUFFIX, add_zip_member, pack_archive
from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.imputation.pipeline import (
    ImputedCohort,
    build_imputation_input,
    impute_on_grid,
)
from curvekin.analyses.loading.pipeline import load_cohort
from curvekin.analyses.prediction.pipeline import predict_new_subjects
from curvekin.analyses.preprocessing.pipeline import preprocess_cohort
from curvekin.analyses.screening.pipeline import SquadScreening, run_screening
from curvekin.analyses.spec import AnalysisSpec
from curvekin.cohort.errors import N_, InputError
from curvekin.cohort.model import Cohort
from curvekin.reporting.export.bundle import ExportBundle
from curvekin.reporting.export.omissions import Omissions
from curvekin.reporting.export.serialization import encode_csv, encode_table_files
from curvekin.reporting.export.tables import (
    build_draws_table,
    build_imputed_table,
    build_tidy_table,
)
from curvekin.reporting.export.templates import build_data_template, build_roster_template
from curvekin.reporting.pseudonyms.mapping import PseudonymMap, sort_by_pseudonym
from curvekin.reporting.pseudonyms.prediction import pseudonymize_prediction
from curvekin.reporting.text.prediction import build_prediction_table
from curvekin.reporting.text.screening import build_squad_table

SAVED_ANALYSIS_FILENAME = f"analysis{ARCHIVE_SUFFIX}"


@dataclass(frozen=True)
class Exporter:
    """Builds and encodes the exports of one analysis, optionally pseudonymized."""

    spec: AnalysisSpec
    context: ExecutionContext
    is_pseudonymized: bool = False

    @cached_property
    def pseudonyms(self) -> PseudonymMap | None:
        """The pseudonym map, or None if the export uses real names."""
        return PseudonymMap.from_spec(self.spec, self.context) if self.is_pseudonymized else None

    def build_bundle(self, *, summary_only: bool = False) -> ExportBundle:
        """Run the analysis, and return its bundle ready for export."""
        return self.prepare_bundle(
            ExportBundle.from_spec(self.spec, self.context, summary_only=summary_only)
        )

    def prepare_bundle(self, bundle: ExportBundle) -> ExportBundle:
        """Report progress, and pseudonymize `bundle` if requested."""
        self.context.progress(N_("Writing the files"), 0.0)
        if (pseudonyms := self.pseudonyms) is None:
            return bundle
        return bundle.pseudonymize(pseudonyms, self.collect_omissions(bundle.clustering))

    def collect_omissions(self, clustering: ClusteringResult | None = None) -> Omissions:
        """Return the export's omissions. Pass `clustering` if the export depends on it."""
        return Omissions.collect(self.spec, self.context, clustering, self.pseudonyms)

    def sort_rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """Sort `table` by pseudonym if the export is pseudonymized."""
        return sort_by_pseudonym(table) if self.is_pseudonymized else table

    def encode_table(self, table: pd.DataFrame) -> bytes:
        """Encode `table` as CSV, after `sort_rows`."""
        return encode_csv(self.sort_rows(table))

    def build_tidy_table(self, cohort: Cohort) -> pd.DataFrame:
        """Build the table of `tidy.csv`, pseudonymized if requested."""
        return build_tidy_table(
            self.pseudonyms.pseudonymize_cohort(cohort) if self.pseudonyms else cohort
        )

    def build_squad_table(self, squad: SquadScreening) -> pd.DataFrame:
        """Build the table of `squad.csv`, pseudonymized if requested."""
        return build_squad_table(
            self.pseudonyms.pseudonymize_squad(squad) if self.pseudonyms else squad
        )

    def build_imputed_table(self, imputed: ImputedCohort, *, mark_imputed: bool) -> pd.DataFrame:
        """Build the table of `filled.csv`, pseudonymized if requested."""
        return build_imputed_table(self._pseudonymize_imputed(imputed), mark_imputed=mark_imputed)

    def build_draws_table(self, imputed: ImputedCohort) -> pd.DataFrame:
        """Build the table of `imputations.csv`, pseudonymized if requested."""
        return build_draws_table(self._pseudonymize_imputed(imputed))

    def _pseudonymize_imputed(self, imputed: ImputedCohort) -> ImputedCohort:
        if (pseudonyms := self.pseudonyms) is None:
            return imputed
        is_exported = pseudonyms.select_curves(imputed.incomplete)

        def select_curves(values: FloatArray) -> FloatArray:
            return values[..., is_exported]

        imputation = imputed.imputation.map_arrays(select_curves, select_curves)
        return replace(
            imputed,
            incomplete=pseudonyms.pseudonymize_cohort(imputed.incomplete),
            imputation=imputation,
        )

    def encode_predictions(self, clustering: ClusteringResult) -> bytes:
        """Predict the clusters of the new subjects, and encode them as `placed.csv`."""
        spec, context = self.spec, self.context
        prediction = predict_new_subjects(
            spec, preprocess_cohort(spec, context), clustering, context
        )
        if pseudonyms := self.pseudonyms:
            prediction = pseudonymize_prediction(prediction, pseudonyms)
            clustering = pseudonyms.pseudonymize_clustering(clustering)
        return self.encode_table(build_prediction_table(prediction, clustering))

    def encode_key(self) -> bytes:
        """Encode `key.csv`, which maps pseudonyms to real names."""
        return encode_csv(
            (self.pseudonyms or PseudonymMap.from_spec(self.spec, self.context)).build_key_table()
        )

    def encode_saved_analysis(self, *, every_k: bool = True) -> bytes:
        """Encode the analysis archive, without a clustering if the input cannot be clustered."""
        try:
            clustering = run_clustering(self.spec, self.context, evaluate_all_k=every_k)
        except InputError:
            clustering = None
        return pack_archive(self.spec, clustering, self.context.open_upload)


def export_report(bundle: ExportBundle) -> bytes:
    """Render the HTML report, importing Jinja2 and Plotly on first use."""
    from curvekin.reporting.report.document import render_report

    return render_report(bundle)


def export_workbook(bundle: ExportBundle) -> bytes:
    """Encode the Excel workbook, importing XlsxWriter on first use."""
    from curvekin.reporting.export.excel import encode_workbook

    return encode_workbook(bundle)


def _encode_zip(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            add_zip_member(archive, name, content)
    return buffer.getvalue()


def _impute_cohort(exporter: Exporter, draw_count: int = 0) -> ImputedCohort:
    spec, context = exporter.spec, exporter.context
    return impute_on_grid(build_imputation_input(spec, context), context, draw_count)


def _load_cohort(exporter: Exporter) -> Cohort:
    return load_cohort(exporter.spec, exporter.context).cohort


def annotate_download_name(name: str, exporter: Exporter) -> str:
    """Append the omissions to the `name` of a shareable CSV file. Other formats contain them."""
    spec, context, clustering = exporter.spec, exporter.context, None
    if name not in SHAREABLE_EXPORTS or not name.endswith(".csv"):
        return name
    if spec.settings.within and name == "squad.csv":
        clustering = run_screening(spec, context).clustering
    elif spec.settings.within and name in ("groups.csv", "placed.csv"):
        clustering = run_clustering(spec, context)
    omissions = exporter.collect_omissions(clustering)
    if name == "placed.csv":  # It lists every new subject, and no column of the data.
        omissions = replace(omissions, removed=(), filtered_count=0, withheld_columns=())
    return omissions.annotate_file_name(name)


# Exports that can be pseudonymized.
SHAREABLE_EXPORTS: dict[str, Callable[[Exporter], bytes]] = {
    "report.html": lambda exporter: export_report(exporter.build_bundle()),
    "results.xlsx": lambda exporter: export_workbook(exporter.build_bundle()),
    "tables.zip": lambda exporter: _encode_zip(encode_table_files(exporter.build_bundle())),
    "groups.csv": lambda exporter: exporter.encode_table(
        exporter.build_bundle(summary_only=True).assignment_table
    ),
    "placed.csv": lambda exporter: exporter.encode_predictions(
        run_clustering(exporter.spec, exporter.context)
    ),
    "tidy.csv": lambda exporter: exporter.encode_table(
        exporter.build_tidy_table(_load_cohort(exporter))
    ),
    "squad.csv": lambda exporter: exporter.encode_table(
        exporter.build_squad_table(run_screening(exporter.spec, exporter.context))
    ),
    "filled.csv": lambda exporter: exporter.encode_table(
        exporter.build_imputed_table(_impute_cohort(exporter), mark_imputed=True)
    ),
    "imputations.csv": lambda exporter: exporter.encode_table(
        exporter.build_draws_table(_impute_cohort(exporter, exporter.spec.settings.draws or 1))
    ),
}

# Exports for the data's owner, which always contain the real names.
PRIVATE_EXPORTS: dict[str, Callable[[Exporter], bytes]] = {
    SAVED_ANALYSIS_FILENAME: Exporter.encode_saved_analysis,
    "key.csv": Exporter.encode_key,
    "roster.csv": lambda exporter: encode_csv(build_roster_template(_load_cohort(exporter))),
    "template.csv": lambda _exporter: encode_csv(build_data_template()),
}
