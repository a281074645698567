"""Replacement of subject names by pseudonyms in results, before they are formatted or exported.

Clustering runs first, on the real names, so pseudonymization cannot change the clusters.
"""

import hmac
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, count
from typing import Any

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import BoolArray
from curvekin.analyses import diagnostics
from curvekin.analyses.clustering.input import ClusteringInput
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.corrections.cluster_naming import (
    build_cluster_reference,
    get_custom_cluster_names,
)
from curvekin.analyses.loading.pipeline import load_cohort, load_files, load_new_subjects
from curvekin.analyses.screening.pipeline import SquadScreening
from curvekin.analyses.settings.schema import Settings
from curvekin.analyses.spec import AnalysisSpec, Correction, CorrectionAction
from curvekin.cohort.errors import Diagnostic, InputError
from curvekin.cohort.identifiers.headings import is_unit
from curvekin.cohort.model import MASS_ATTRIBUTE, Cohort, Variable
from curvekin.cohort.vocabulary import SEX_NAMES, find_quantity, normalize_heading, split_unit
from curvekin.reporting.export.diagnostics import WithheldCurveInUse
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.pseudonyms.column_policy import (
    ColumnPolicy,
    ColumnTreatment,
    redact_heading,
)
from curvekin.reporting.pseudonyms.redaction import REDACTED

# A diagnostic's other string fields may quote a cell or heading, and are redacted by default.
_NONIDENTIFYING_FIELDS = {"filler", "channel", "threshold", "start", "end"}
_VARIABLE_FIELDS = {"variable", "variables"}
_UNIT_FIELDS = {"unit", "units", "usual"}
_FILE_FIELDS = {"file", "original"}
_SQUAD_CHANNELS = ("vo2", "vo2_kg", "vco2", "ve", "rer", "hr", "speed", "power")
# Constant, and large enough that an added subject practically never collides with an earlier one.
_NEW_SUBJECT_DIGIT_COUNT = 10


@dataclass(frozen=True)
class PseudonymMap:
    """The pseudonyms, file numbers and column policy of one analysis.

    `full_cohort` is the cohort as loaded. New subjects have separate pseudonyms, because their
    names may equal those of members.
    """

    full_cohort: Cohort
    by_subject: dict[str, str]
    by_new_subject: dict[str, str]
    file_numbers: dict[str, int]
    policy: ColumnPolicy

    @classmethod
    def from_spec(cls, spec: AnalysisSpec, context: ExecutionContext) -> PseudonymMap:
        """Derive pseudonyms from the uploads' digests.

        The same files give the same pseudonyms, which cannot be computed without those files.
        """
        merged = load_files(spec, context)
        full_cohort = merged.cohort or load_cohort(spec, context).cohort
        secret = derive_secret(upload.digest for upload in spec.uploads)
        file_pseudonyms = generate_pseudonyms({file.name for file in merged.files}, secret, "")
        file_numbers = {
            name: number
            for number, name in enumerate(
                sorted(file_pseudonyms, key=file_pseudonyms.__getitem__), 1
            )
        }
        by_subject = generate_pseudonyms(full_cohort.subjects, secret, "S")
        new_cohort = None
        if spec.newcomers:
            # Unreadable new subjects are in no export, and must not prevent exporting the members.
            with suppress(InputError):
                new_cohort = load_new_subjects(spec, full_cohort, context).cohort
        # An example dataset has no uploads, and anyone could compute pseudonyms from an empty
        # secret.
        new_subject_secret = secret or derive_secret(file.digest for file in spec.newcomers[:1])
        by_new_subject = generate_pseudonyms(
            new_cohort.subjects if new_cohort else (),
            new_subject_secret,
            "N",
            _NEW_SUBJECT_DIGIT_COUNT,
        )
        policy = ColumnPolicy.build(merged, new_cohort, spec.settings, by_new_subject | by_subject)
        return cls(full_cohort, by_subject, by_new_subject, file_numbers, policy)

    @cached_property
    def exported_attributes(self) -> set[str]:
        """The names of the attributes that the policy exports unchanged."""
        return {
            decision.name
            for decision in self.policy.select_decisions(ColumnTreatment.KEPT)
            if not decision.is_curve
        }

    @cached_property
    def _withheld_curves(self) -> set[str]:
        return {
            decision.name
            for decision in self.policy.select_decisions(ColumnTreatment.WITHHELD)
            if decision.is_curve
        }

    @cached_property
    def _exported_names(self) -> dict[str, str]:
        return {decision.name: decision.exported_name for decision in self.policy.decisions}

    def build_key_table(self) -> pd.DataFrame:
        """Build the private key table: each pseudonym's original, and withheld attributes."""
        subjects, attributes = self.full_cohort.subjects, self.full_cohort.attributes
        table = pd.DataFrame(
            {"code": [self.by_subject[subject] for subject in subjects], "subject": subjects}
        )
        withheld = attributes[[name for name in attributes if name not in self.exported_attributes]]
        members = table.join(withheld.rename(columns={"code": "code_", "subject": "subject_"}))
        other_entries = [
            *sorted((code, name) for name, code in self.by_new_subject.items()),
            *(
                (decision.exported_name, decision.name)
                for decision in self.policy.select_decisions(ColumnTreatment.RENAMED)
            ),
        ]
        other_rows = pd.DataFrame(other_entries, columns=table.columns, dtype=object)
        return pd.concat([members.sort_values("code"), other_rows]).fillna("")

    def redact_text(self, text: str) -> str:
        """Redact each subject name or name part in `text`, ignoring case and punctuation."""
        return self.policy.redactor.redact_text(text)

    def get_exported_name(self, heading: str) -> str:
        """Return the policy's name for the column, or the redacted `heading` if it has none."""
        return self._exported_names.get(heading) or redact_heading(heading, self.policy.redactor)

    def _redact_unit(self, unit: str) -> str:
        """Redact an unrecognized unit: any bracketed text after a heading is parsed as one."""
        if is_unit(unit):
            return unit
        return REDACTED if unit != unit.lower() else self.redact_text(unit)

    def _require_curves(self, names: Iterable[str]) -> None:
        """Raise `InputError` if the policy withholds any of the curves in `names`."""
        for name in sorted(self._withheld_curves.intersection(names)):
            raise InputError(WithheldCurveInUse(name))

    def pseudonymize_names(self, names: Iterable[str]) -> tuple[str, ...]:
        """Return the sorted pseudonyms of `names`, skipping unknown subjects."""
        return tuple(sorted(self.by_subject[name] for name in names if name in self.by_subject))

    def pseudonymize_keys[Value](self, mapping: Mapping[str, Value]) -> dict[str, Value]:
        """Return `mapping` keyed and sorted by pseudonym."""
        return dict(sorted((self.by_subject[name], value) for name, value in mapping.items()))

    def redact_diagnostic(self, diagnostic: Diagnostic) -> Diagnostic:
        """Return a copy of `diagnostic` with its identifying fields replaced or redacted."""
        if (
            isinstance(diagnostic, diagnostics.OutsideSelection)
            and diagnostic.attribute in self.exported_attributes
        ):
            return replace(diagnostic, value=self.redact_text(diagnostic.value))
        return type(diagnostic)(
            **{name: self._redact_field(name, value) for name, value in vars(diagnostic).items()}
        )

    def redact_diagnostics(self, diagnostics: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
        """Redact `diagnostics`, re-sorting those about files to hide the file name order."""
        redacted = list(map(self.redact_diagnostic, diagnostics))
        file_diagnostics = sorted(
            (diagnostic for diagnostic in redacted if hasattr(diagnostic, "file")), key=repr
        )
        return *file_diagnostics, *(
            diagnostic for diagnostic in redacted if not hasattr(diagnostic, "file")
        )

    def pseudonymize_reasons(self, reasons: Mapping[str, Diagnostic]) -> dict[str, Diagnostic]:
        """Return redacted per-subject diagnostics, keyed by pseudonym."""
        return self.pseudonymize_keys(
            {name: self.redact_diagnostic(reason) for name, reason in reasons.items()}
        )

    def _redact_field(self, field: str, value: Any) -> Any:
        if isinstance(value, Diagnostic):
            return self.redact_diagnostic(value)
        if field in _NONIDENTIFYING_FIELDS or not isinstance(value, str | tuple):
            return value
        if isinstance(value, tuple):
            return tuple(sorted((self._redact_field(field, item) for item in value), key=repr))
        if field in _VARIABLE_FIELDS:
            return self.get_exported_name(value)
        if field in _UNIT_FIELDS:
            return self._redact_unit(value)
        if field in _FILE_FIELDS:
            return _("File {number}").format(number=self.file_numbers.get(value, REDACTED))
        # Subject fields only: a quoted cell that equals a subject's number would reveal its
        # pseudonym.
        if field in ("subject", "subjects", "names") and value in self.by_subject:
            return self.by_subject[value]
        # A quoted cell may equal a withheld column's heading, as in a roster without a header.
        return (
            self._redact_quoted_heading(value)
            if field.startswith(("column", "attribute", "meaning"))
            else REDACTED
        )

    def _redact_quoted_heading(self, text: str) -> str:
        name, unit = split_unit(text)
        if text in self._exported_names:
            return self._exported_names[text]
        if name in self._exported_names or find_quantity(name):
            exported_name = self._exported_names.get(name, name)
            return text if exported_name == name and is_unit(unit) else exported_name
        return REDACTED

    def pseudonymize_cohort(self, cohort: Cohort) -> Cohort:
        """Return `cohort` with pseudonyms, and without withheld curves and attributes.

        Subject order is preserved, because results index into it. Sort tables afterwards with
        `sort_by_pseudonym`.
        """
        attribute_names = [name for name in cohort.attributes if name in self.exported_attributes]
        subjects = tuple(self.by_subject[name] for name in cohort.subjects)
        if not (is_exported := self.select_curves(cohort)).all():
            cohort = cohort.replace_variables(
                dict(compress(cohort.values_by_variable.items(), is_exported))
            )
        variables = tuple(
            Variable(self.get_exported_name(variable.name), self._redact_unit(variable.unit))
            for variable in cohort.variables
        )
        return replace(
            cohort,
            subjects=subjects,
            variables=variables,
            attributes=cohort.attributes[attribute_names],
        )

    def select_curves(self, cohort: Cohort) -> BoolArray:
        """Return a mask of the exported variables. Raise `InputError` if there are none."""
        is_exported = np.array(
            [name not in self._withheld_curves for name in cohort.variable_names]
        )
        self._require_curves(() if is_exported.any() else cohort.variable_names)
        return is_exported

    def _rename_curves(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(self.get_exported_name, names))

    def redact_settings(self, settings: Settings) -> Settings:
        """Return `settings` with column names and filter values redacted."""
        attributes = {str(name).casefold(): str(name) for name in self.full_cohort.attributes}

        def redact_filter(entry: str) -> str:
            heading, *condition = re.split("([<>!]?=)", entry, maxsplit=1)
            if not condition or (name := attributes.get(heading.strip().casefold())) is None:
                return REDACTED
            operator, value = condition
            value = self.redact_text(value) if name in self.exported_attributes else REDACTED
            return f"{self.get_exported_name(name)}{operator}{value}"

        def redact_column_assignment(entry: str) -> str:
            heading, _separator, meaning = entry.rpartition("=")
            return f"{self._redact_quoted_heading(heading)}={self.get_exported_name(meaning)}"

        return replace(
            settings,
            indicators=settings.indicators and self._rename_curves(settings.indicators),
            keep_columns=None,
            withhold_columns=None,
            within=settings.within and redact_filter(settings.within),
            only=settings.only and tuple(map(redact_filter, settings.only)),
            columns=settings.columns and tuple(map(redact_column_assignment, settings.columns)),
        )

    def pseudonymize_clustering(self, clustering: ClusteringResult) -> ClusteringResult:
        """Return a pseudonymized `clustering`. Raise `InputError` if it uses a withheld curve."""
        self._require_curves(clustering.problem.indicators)
        if clustering.zongqi:
            self._require_curves(criterion.variable for criterion in clustering.zongqi.criteria)
        if validation := clustering.validation:
            associations = [
                association
                for association in validation.associations
                if association.attribute in self.exported_attributes
            ]
            features = [
                [
                    replace(feature, variable=self.get_exported_name(feature.variable))
                    for feature in cluster_features
                ]
                for cluster_features in validation.features
            ]
            validation = replace(validation, associations=associations, features=features)
        # Redact before `get_custom_cluster_names` truncates: a partial name would not be
        # recognized.
        redacted = tuple(
            replace(correction, value=self.policy.redactor.redact_cluster_name(correction.value))
            for correction in clustering.problem.cluster_name_corrections
        )
        names = get_custom_cluster_names(
            replace(
                clustering, problem=replace(clustering.problem, cluster_name_corrections=redacted)
            )
        )
        pseudonymized = replace(clustering, problem=self._pseudonymize_input(clustering.problem))
        name_corrections = tuple(
            Correction(
                CorrectionAction.NAME_CLUSTER,
                *build_cluster_reference(pseudonymized, cluster),
                name,
            )
            for cluster, name in enumerate(names)
            if name
        )
        return replace(
            clustering,
            validation=validation,
            model=clustering.model.rename_variables(self.get_exported_name),
            problem=replace(pseudonymized.problem, cluster_name_corrections=name_corrections),
            unimputed=clustering.unimputed and self._pseudonymize_input(clustering.unimputed),
            settings=self.redact_settings(clustering.settings),
            excluded=self.pseudonymize_reasons(clustering.excluded),
            diagnostics=self.redact_diagnostics(clustering.diagnostics),
        )

    def _pseudonymize_input(self, problem: ClusteringInput) -> ClusteringInput:
        return replace(
            problem,
            cohort=self.pseudonymize_cohort(problem.cohort),
            settings=self.redact_settings(problem.settings),
            indicators=self._rename_curves(problem.indicators),
            excluded=self.pseudonymize_reasons(problem.excluded),
            force_included=frozenset(self.pseudonymize_names(problem.force_included)),
            cluster_name_corrections=(),
        )

    def pseudonymize_squad(self, squad: SquadScreening) -> SquadScreening:
        """Return a pseudonymized `squad`, without retests or withheld sex and mass."""
        self._require_curves(_SQUAD_CHANNELS)
        withheld = {
            decision.name for decision in self.policy.select_decisions(ColumnTreatment.WITHHELD)
        }
        has_sex = not any(normalize_heading(name) in SEX_NAMES for name in withheld)
        screenings = {
            name: replace(
                screening,
                subject=self.by_subject[name],
                person=replace(
                    screening.person,
                    sex=screening.person.sex if has_sex else "",
                    mass=np.nan if MASS_ATTRIBUTE in withheld else screening.person.mass,
                ),
                flags=self.redact_diagnostics(screening.flags),
                missing_reasons={
                    measure: self.redact_diagnostic(reason)
                    for measure, reason in screening.missing_reasons.items()
                },
                unreliable_reasons={
                    measure: self.redact_diagnostic(reason)
                    for measure, reason in screening.unreliable_reasons.items()
                },
            )
            for name, screening in squad.screenings.items()
        }
        return SquadScreening(
            tests=self.pseudonymize_cohort(squad.tests),
            screenings=self.pseudonymize_keys(screenings),
            ranked_by=squad.ranked_by,
            scores=self.pseudonymize_keys(squad.scores),
            ranks=self.pseudonymize_keys(squad.ranks),
            ranks_within_sex=self.pseudonymize_keys(squad.ranks_within_sex) if has_sex else {},
            clustering=squad.clustering and self.pseudonymize_clustering(squad.clustering),
            tiers=[
                replace(tier, members=self.pseudonymize_names(tier.members)) for tier in squad.tiers
            ],
            borderline=self.pseudonymize_reasons(squad.borderline),
            retests={},
            diagnostics=self.redact_diagnostics(squad.diagnostics),
        )


def sort_by_pseudonym(table: pd.DataFrame) -> pd.DataFrame:
    """Sort rows by pseudonym, because the order of the real names could identify subjects."""
    sort_columns = [name for name in ("imputation", "subject") if name in table.columns[:2]]
    if "subject" not in sort_columns:
        return table
    return table.astype({"subject": str}).sort_values(sort_columns, kind="stable")


def derive_secret(digests: Iterable[str]) -> bytes:
    """Return an HMAC key from file digests, independent of their order and repetition."""
    return " ".join(sorted(set(digests))).encode()


def generate_pseudonyms(
    names: Iterable[str], secret: bytes, prefix: str, digit_count: int | None = None
) -> dict[str, str]:
    """Map each name to `prefix` and a unique number derived by HMAC-SHA256.

    Numbers are sparse, so a key table for other files matches few pseudonyms instead of all.
    """
    sorted_names, name_by_pseudonym = sorted(names), dict[str, str]()
    digits = digit_count or max(5, len(str(len(sorted_names))) + 2)
    for name in sorted_names:
        for attempt in count():
            hash_value = int.from_bytes(hmac.digest(secret, f"{attempt} {name}".encode(), "sha256"))
            if (
                name_by_pseudonym.setdefault(f"{prefix}{hash_value % 10**digits:0{digits}}", name)
                == name
            ):
                break
    return {name: pseudonym for pseudonym, name in name_by_pseudonym.items()}
