"""`AnalysisSpec`: the uploads, corrections and settings that fully determine an analysis.

It is a browser tab's state, the source of cache keys and the content of a saved file.
"""

import hashlib
import math
import re
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

from curvekin.analyses import diagnostics
from curvekin.analyses.screening.measures import THRESHOLDS
from curvekin.analyses.settings.schema import Settings
from curvekin.cohort.errors import InputError

DIGEST_PATTERN = re.compile(r"[0-9a-f]{64}")
ID_LENGTH = 16
_SUBJECT_ID_PATTERN = re.compile(f"[0-9a-f]{{{ID_LENGTH}}}")
_MAX_VALUE_LENGTH = 200
_CLUSTER_SIGNATURE_PATTERN = re.compile(r"[0-9]{1,9}/[0-9]{1,3}(/[0-9a-f]{8}){0,20}")

# Initial settings of each example, where they differ from the defaults
EXAMPLE_SETTINGS: dict[str | None, dict[str, object]] = {
    "vitals": {"start": "13:00", "end": "18:00", "bin_width": 5, "max_missing": 95, "zongqi": True}
}


@dataclass(frozen=True)
class Upload:
    """Reference to an immutable uploaded file, by its name and SHA-256 digest.

    `batch` is the sequence number of the change to the file lists. Files added together share it.
    """

    name: str
    digest: str
    batch: int = field(default=0, compare=False)


def compute_digest(content: bytes) -> str:
    """Return the hexadecimal SHA-256 digest of `content`."""
    return hashlib.sha256(content).hexdigest()


class CorrectionAction(StrEnum):
    """Type of a manual correction. The values are stored in saved files and in browsers."""

    INCLUDE = "put_back"
    EXCLUDE = "set_aside"
    REMOVE = "remove"
    SET_ATTRIBUTE = "type_in"
    SET_NEW_SUBJECT_ATTRIBUTE = "type_in_new"
    MOVE_THRESHOLD = "move"
    NAME_CLUSTER = "name_group"


@dataclass(frozen=True)
class Correction:
    """A manual correction to one subject or cluster.

    `EXCLUDE` keeps a subject listed without a cluster, and `REMOVE` omits it. `SET_ATTRIBUTE` sets
    `attribute` to `value`; `SET_NEW_SUBJECT_ATTRIBUTE` does so for a subject to be predicted, whose
    name may equal a member's. For `MOVE_THRESHOLD`, `attribute` is the threshold and `value` its
    time in seconds. `corrections.cluster_naming` defines the fields of `NAME_CLUSTER`.

    `subject` is the displayed name, and `subject_ids` identify its recording (see
    `corrections.subject_index`).
    """

    action: CorrectionAction
    subject: str
    attribute: str = ""
    value: str = ""
    subject_ids: tuple[str, ...] = field(default=(), compare=False)

    @property
    def deduplication_key(self) -> tuple[str, ...]:
        """Key under which a correction supersedes any earlier one."""
        return (self.subject, self.action, self.attribute) if self.attribute else (self.subject,)


@dataclass(frozen=True)
class AnalysisSpec:
    """Complete input of an analysis. The data are `uploads`, or else the simulated `example`.

    Each of `removed_files` has the name of a file, archive member or sheet, and its upload's
    digest. `newcomers` are the uploads whose subjects are predicted; they never affect the
    clusters. `corrections.resolution` validates `pending_corrections`, and moves corrections whose
    recording is not loaded to `dormant_corrections`. Only `corrections` affect results.
    """

    uploads: tuple[Upload, ...] = ()
    example: str | None = None
    corrections: tuple[Correction, ...] = ()
    settings: Settings = field(default_factory=Settings)
    rosters: tuple[Upload, ...] = ()
    removed_files: tuple[Upload, ...] = ()
    newcomers: tuple[Upload, ...] = ()
    dormant_corrections: tuple[Correction, ...] = ()
    pending_corrections: tuple[Correction, ...] = ()
    # Digest of a saved file's manifest, until the clusters have been compared with it
    reopened: str | None = None

    @classmethod
    def parse(cls, record: Any) -> AnalysisSpec:
        """Validate and convert the JSON form of a spec. Raise `InputError` if it is invalid."""
        try:
            uploads, rosters, removed, new_uploads = (
                tuple(
                    Upload(str(entry["name"]), entry["digest"], int(entry.get("batch", 0)))
                    for entry in upload_entries
                )
                for upload_entries in (
                    record["uploads"],
                    record.get("rosters", ()),
                    record.get("removed_files", ()),
                    record.get("newcomers", ()),
                )
            )
            corrections, dormant, pending = (
                tuple(map(_parse_correction, entries))
                for entries in (
                    record["corrections"],
                    record.get("dormant_corrections", ()),
                    record.get("pending_corrections", ()),
                )
            )
            example = None if uploads or record["example"] is None else str(record["example"])
            settings = Settings.parse(EXAMPLE_SETTINGS.get(example, {}) | record["settings"])
            all_uploads = *uploads, *rosters, *removed, *new_uploads
            is_valid = all(DIGEST_PATTERN.fullmatch(upload.digest) for upload in all_uploads)
            if (reopened := record.get("reopened")) is not None:
                is_valid = is_valid and bool(DIGEST_PATTERN.fullmatch(reopened))
        except (KeyError, OverflowError, TypeError, ValueError, AttributeError) as error:
            raise InputError(diagnostics.InvalidSpec()) from error
        if not is_valid:
            raise InputError(diagnostics.InvalidSpec())
        return cls(
            uploads,
            example,
            corrections,
            settings,
            rosters,
            removed,
            new_uploads,
            dormant,
            pending,
            reopened,
        )

    @cached_property
    def files(self) -> tuple[Upload, ...]:
        """Uploads followed by rosters: the sequence that an `upload_index` refers to."""
        return *self.uploads, *self.rosters

    @property
    def next_batch(self) -> int:
        """Batch number for the next change to the file lists."""
        uploads = *self.files, *self.removed_files
        return 1 + max((upload.batch for upload in uploads), default=0)

    @property
    def is_empty(self) -> bool:
        return not self.uploads and self.example is None

    @property
    def initial_settings(self) -> Settings:
        """Default settings, with those of `example` applied."""
        return Settings.parse(EXAMPLE_SETTINGS.get(self.example, {}))

    @property
    def attribute_overrides(self) -> dict[tuple[str, str], str]:
        """Latest manually entered text, by subject and attribute."""
        overrides = (
            correction
            for correction in self.corrections
            if correction.action is CorrectionAction.SET_ATTRIBUTE
        )
        return {
            (correction.subject, correction.attribute): correction.value for correction in overrides
        }

    @property
    def threshold_overrides(self) -> dict[str, dict[str, float]]:
        """Latest manually set time in seconds, by subject and threshold."""
        times: dict[str, dict[str, float]] = {}
        for correction in (
            correction
            for correction in self.corrections
            if correction.action is CorrectionAction.MOVE_THRESHOLD
        ):
            times.setdefault(correction.subject, {})[correction.attribute] = float(correction.value)
        return times

    @property
    def cluster_name_corrections(self) -> tuple[Correction, ...]:
        return tuple(
            correction
            for correction in self.corrections
            if correction.action is CorrectionAction.NAME_CLUSTER
        )

    def get_corrected_subjects(self, action: CorrectionAction) -> frozenset[str]:
        """Return the subjects whose last correction without an `attribute` is `action`."""
        last_actions = {
            correction.subject: correction.action
            for correction in self.corrections
            if not correction.attribute
        }
        return frozenset(
            subject for subject, last_action in last_actions.items() if last_action is action
        )


def _parse_correction(entry: Any) -> Correction:
    action, subject = CorrectionAction(entry["action"]), str(entry["subject"])
    ids = tuple(entry.get("subject_ids", ()))
    if not all(map(_SUBJECT_ID_PATTERN.fullmatch, ids)):
        raise ValueError(f"each of subject_ids must be {ID_LENGTH} hexadecimal digits")
    if action is CorrectionAction.MOVE_THRESHOLD:
        if entry["attribute"] not in THRESHOLDS or not math.isfinite(float(entry["value"])):
            raise ValueError(f"attribute must be one of {list(THRESHOLDS)} and value finite")
    elif action is CorrectionAction.NAME_CLUSTER:
        if not _CLUSTER_SIGNATURE_PATTERN.fullmatch(entry["attribute"]):
            raise ValueError("attribute must be a cluster signature, size/k[/member hash...]")
    elif action not in (CorrectionAction.SET_ATTRIBUTE, CorrectionAction.SET_NEW_SUBJECT_ATTRIBUTE):
        return Correction(action, subject, subject_ids=ids)
    if not entry["attribute"]:
        raise ValueError(f"attribute must not be empty for action {action.value!r}")
    value = " ".join(str(entry["value"]).split())[:_MAX_VALUE_LENGTH]
    return Correction(action, subject, str(entry["attribute"]), value, ids)
