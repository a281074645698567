"""`ExportBundle`: the results of one analysis, computed once and shared by all export formats."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from curvekin.analyses import export_diagnostics as diagnostics
from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.prediction.pipeline import PredictionResult, predict_new_subjects
from curvekin.analyses.preprocessing.pipeline import preprocess_cohort
from curvekin.analyses.screening.pipeline import SquadScreening, run_screening
from curvekin.analyses.settings.fields import Stage
from curvekin.analyses.settings.schema import EXPERIMENT_SETTINGS, TABLE_SETTINGS, Settings
from curvekin.analyses.spec import AnalysisSpec, CorrectionAction
from curvekin.analyses.validation.pipeline import validate_clusters
from curvekin.cohort.errors import Diagnostic, InputError
from curvekin.cohort.model import Cohort
from curvekin.reporting.export.omissions import Omissions
from curvekin.reporting.export.tables import build_assignment_table, build_curves_table
from curvekin.reporting.i18n.punctuation import join_sentences
from curvekin.reporting.methods.dispatch import build_method_tables
from curvekin.reporting.pseudonyms.mapping import PseudonymMap, sort_by_pseudonym
from curvekin.reporting.pseudonyms.prediction import pseudonymize_prediction
from curvekin.reporting.text.associations import build_associations_table
from curvekin.reporting.text.prediction import build_prediction_table
from curvekin.reporting.text.profiles import describe_clusters
from curvekin.reporting.text.screening import build_squad_table
from curvekin.reporting.text.summary import format_cluster_names


@dataclass(frozen=True)
class ExportBundle:
    """The clustering, screening, prediction and diagnostics of one analysis.

    `cohort` includes the subjects outside the selection. In `requested_settings`, automatic values
    are unresolved.
    """

    clustering: ClusteringResult
    cohort: Cohort
    missing_fraction: float
    requested_settings: Settings
    data_diagnostics: tuple[Diagnostic, ...]
    squad: SquadScreening | None
    prediction: PredictionResult | None
    prediction_diagnostics: tuple[Diagnostic, ...]
    is_simulated: bool
    omissions: Omissions
    is_pseudonymized: bool = False

    @classmethod
    def from_spec(
        cls,
        spec: AnalysisSpec,
        context: ExecutionContext,
        *,
        every_k: bool = True,
        summary_only: bool = False,
    ) -> ExportBundle:
        """Run the analyses that `spec` describes, and collect their results.

        `summary_only` skips screening and prediction, which the assignment table does not need.
        """
        preprocessed = preprocess_cohort(spec, context)
        should_screen = preprocessed.cohort.is_exercise_test and not summary_only
        clustering = run_clustering(spec, context, preprocessed, evaluate_all_k=every_k)
        prediction, prediction_diagnostics = None, tuple[Diagnostic, ...]()
        if spec.newcomers and not summary_only:
            # Unreadable new subjects must not prevent the export of the cohort's results.
            try:
                prediction = predict_new_subjects(spec, preprocessed, clustering, context)
                prediction_diagnostics = prediction.new_subjects.diagnostics
            except InputError as error:
                prediction_diagnostics = (error.cause,)
        return cls(
            clustering=validate_clusters(clustering, context),
            cohort=preprocessed.cohort,
            missing_fraction=preprocessed.missing_fraction,
            requested_settings=spec.settings,
            data_diagnostics=(*preprocessed.load_diagnostics, *_iter_correction_diagnostics(spec)),
            squad=run_screening(spec, context) if should_screen else None,
            prediction=prediction,
            prediction_diagnostics=prediction_diagnostics,
            is_simulated=spec.example is not None,
            omissions=Omissions.collect(spec, context, clustering),
        )

    def pseudonymize(self, pseudonyms: PseudonymMap, omissions: Omissions) -> ExportBundle:
        """Return a pseudonymized copy. `omissions` must already be pseudonymized."""
        return replace(
            self,
            clustering=pseudonyms.pseudonymize_clustering(self.clustering),
            cohort=pseudonyms.pseudonymize_cohort(self.cohort),
            requested_settings=pseudonyms.redact_settings(self.requested_settings),
            data_diagnostics=pseudonyms.redact_diagnostics(self.data_diagnostics),
            squad=self.squad and pseudonyms.pseudonymize_squad(self.squad),
            prediction=self.prediction and pseudonymize_prediction(self.prediction, pseudonyms),
            prediction_diagnostics=pseudonyms.redact_diagnostics(self.prediction_diagnostics),
            omissions=omissions,
            is_pseudonymized=True,
        )

    @property
    def effective_settings(self) -> dict[str, object]:
        """The resolved settings that apply to the clustering's method."""
        settings = self.clustering.settings
        return {
            name: value
            for stage in reversed(Stage)
            for name, value in settings.get_stage_values(stage, settings.method).items()
            if name not in EXPERIMENT_SETTINGS + TABLE_SETTINGS
        }

    @cached_property
    def assignment_table(self) -> pd.DataFrame:
        """The table of `groups.csv`, with a row per subject."""
        return build_assignment_table(self.clustering, self.cohort)

    @cached_property
    def cluster_summary_table(self) -> pd.DataFrame:
        """The table of `group_summary.csv`, with a row per cluster."""
        clustering = self.clustering
        assert clustering.validation is not None
        columns = {
            "group": range(1, clustering.k + 1),
            "name": format_cluster_names(clustering),
            "size": clustering.sizes,
            "stability": clustering.validation.stability.round(3),
            "description": list(map(join_sentences, describe_clusters(clustering))),
        }
        return pd.DataFrame(columns)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """All export tables, keyed by file stem, which is also the worksheet name."""
        clustering = self.clustering
        tables = {
            "groups": self.assignment_table,
            "group_summary": self.cluster_summary_table,
            "group_curves": build_curves_table(clustering),
        }
        if len(associations := build_associations_table(clustering)):
            tables["associations"] = associations
        if self.prediction:
            tables["placed"] = build_prediction_table(self.prediction, clustering)
        if self.squad:
            tables["squad"] = build_squad_table(self.squad)
        tables |= build_method_tables(clustering.model, clustering)
        if self.is_pseudonymized:
            return {name: sort_by_pseudonym(table) for name, table in tables.items()}
        return tables


def _iter_correction_diagnostics(spec: AnalysisSpec) -> Iterator[Diagnostic]:
    """Yield a diagnostic for each user correction that no other diagnostic reports."""
    for (subject, attribute), value in spec.attribute_overrides.items():
        yield diagnostics.AttributeOverridden(subject, attribute, value)
    for subject, threshold_times in spec.threshold_overrides.items():
        for threshold, time in threshold_times.items():
            yield diagnostics.ThresholdMoved(subject, threshold.upper(), time)
    yield from map(
        diagnostics.IncludedByUser, sorted(spec.get_corrected_subjects(CorrectionAction.INCLUDE))
    )
