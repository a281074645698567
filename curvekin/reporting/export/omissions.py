"""The subjects and columns that an export omits, as data, messages and a file name suffix."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.diagnostics import OutsideSelection
from curvekin.analyses.loading.scope import get_subject_scope
from curvekin.analyses.spec import AnalysisSpec
from curvekin.cohort.errors import Diagnostic
from curvekin.reporting.export import diagnostics
from curvekin.reporting.i18n.formatting import format_message
from curvekin.reporting.i18n.punctuation import join_items
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.pseudonyms.column_policy import ColumnTreatment
from curvekin.reporting.pseudonyms.mapping import PseudonymMap

# File systems limit a name to 255 bytes.
_MAX_SLUG_COUNT, _MAX_SLUG_BYTES = 5, 24


@dataclass(frozen=True)
class Omissions:
    """The omitted subjects and columns of an export.

    Removed, filtered and outside-selection subjects are disjoint, and are omitted in that order.
    """

    total_count: int
    removed: tuple[str, ...]
    filters: tuple[str, ...]
    filtered_count: int
    within: str | None
    outside_count: int
    withheld_columns: tuple[str, ...] = ()
    renamed_columns: tuple[str, ...] = ()

    @classmethod
    def collect(
        cls,
        spec: AnalysisSpec,
        context: ExecutionContext,
        clustering: ClusteringResult | None = None,
        pseudonyms: PseudonymMap | None = None,
    ) -> Omissions:
        """Collect the omissions of an export of `spec`.

        Pass `clustering` if the export depends on it, and `pseudonyms` if it is pseudonymized.
        """
        scope = get_subject_scope(spec, context)
        reasons = clustering.excluded.values() if clustering else ()
        settings = pseudonyms.redact_settings(spec.settings) if pseudonyms else spec.settings

        def list_columns(treatment: ColumnTreatment) -> tuple[str, ...]:
            decisions = pseudonyms.policy.select_decisions(treatment) if pseudonyms else []
            return tuple(decision.exported_name for decision in decisions)

        return cls(
            total_count=scope.subject_count,
            removed=pseudonyms.pseudonymize_names(scope.removed_subjects)
            if pseudonyms
            else scope.removed_subjects,
            filters=settings.only or (),
            filtered_count=scope.filtered_count,
            within=settings.within if clustering else None,
            outside_count=sum(isinstance(reason, OutsideSelection) for reason in reasons),
            withheld_columns=list_columns(ColumnTreatment.WITHHELD),
            renamed_columns=list_columns(ColumnTreatment.RENAMED),
        )

    def format_messages(self) -> list[str]:
        """Return a localized message for each kind of omission that applies."""
        subject_diagnostics: list[Diagnostic] = []
        if self.removed:
            subject_diagnostics.append(diagnostics.RemovedSubjects(len(self.removed), self.removed))
        if self.filtered_count:
            subject_diagnostics.append(
                diagnostics.SubjectsFiltered(self.filtered_count, self.total_count, self.filters)
            )
        if self.within and self.outside_count:
            subject_diagnostics.append(
                diagnostics.ClusteredWithinSelection(self.outside_count, self.within)
            )
        # Not diagnostics, because their lists are truncated and every column must be named.
        column_lists = {
            _("Withheld columns: {columns}."): self.withheld_columns,
            _("Headings that may be names were replaced with: {columns}."): self.renamed_columns,
        }
        return [
            *map(format_message, subject_diagnostics),
            *(
                template.format(columns=join_items(columns))
                for template, columns in column_lists.items()
                if columns
            ),
        ]

    def annotate_file_name(self, file_name: str) -> str:
        """Return `file_name` with the omissions appended, since CSV cannot hold notes.

        >>> Omissions(9, ("a",), (), 0, None, 0, ("date of birth",)).annotate_file_name("tidy.csv")
        'tidy_8-of-9-subjects_without_date-of-birth.csv'
        """
        path = PurePosixPath(file_name)
        parts = [path.stem]
        if omitted_count := len(self.removed) + self.filtered_count:
            parts.append(f"{self.total_count - omitted_count}-of-{self.total_count}-subjects")
        if self.within and self.outside_count:
            parts.append(f"within-{_slugify(self.within)}".rstrip("-"))
        if self.withheld_columns:
            slugs = [*filter(None, map(_slugify, self.withheld_columns))][:_MAX_SLUG_COUNT]
            remaining_count = len(self.withheld_columns) - len(slugs)
            parts += ["without", *slugs, *([f"{remaining_count}-more"] if remaining_count else [])]
        return "_".join(parts) + path.suffix


def _slugify(text: str) -> str:
    slug = re.sub(r"[\W_]+", "-", text).encode()[:_MAX_SLUG_BYTES]
    return slug.decode(errors="ignore").strip("-")
