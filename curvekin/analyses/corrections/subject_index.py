"""Stable subject identifiers, which survive adding, removing and renaming other files."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from curvekin.analyses.loading.migration import list_version_1_spellings
from curvekin.analyses.spec import ID_LENGTH, Upload
from curvekin.cohort.merge.provenance import NO_UPLOAD_INDEX, SourceTable
from curvekin.cohort.model import Cohort

# A subject can be joined from one file per day. Identifiers are refreshed when files change.
_MAX_SOURCE_IDS = 8


class SubjectIndex:
    """Translates between displayed names and identifiers for one merged cohort.

    A subject has one source identifier for each of its tables, hashed from the upload's digest,
    the table's path and the subject's key in the table. It also has a content
    identifier, hashed from its observations, which finds it again in a re-exported file.
    """

    def __init__(
        self, cohort: Cohort, tables: Iterable[SourceTable], uploads: tuple[Upload, ...]
    ) -> None:
        self._cohort, self._uploads = cohort, uploads
        self._tables = sorted(tables, key=lambda table: table.upload_index)
        self._indices = {subject: index for index, subject in enumerate(cohort.subjects)}

    def __contains__(self, subject: str) -> bool:
        return subject in self._indices

    def get_ids(self, subject: str) -> tuple[str, ...]:
        """Return the source identifiers of `subject`, followed by its content identifier."""
        return *self._source_ids[subject][:_MAX_SOURCE_IDS], self._compute_content_id(subject)

    def get_known_names(self) -> Iterable[str]:
        """Return every displayed name and alias."""
        return self._batches_by_alias.keys()

    def find_by_ids(self, ids: Iterable[str], last_name: str = "") -> str | None:
        """Return the displayed name of the subject with any of `ids`.

        Content identifiers are compared only among the subjects that can be called `last_name`.
        """
        ids = tuple(ids)
        for subject in filter(None, map(self._subjects_by_id.get, ids)):
            return subject
        candidates = self._batches_by_alias.get(last_name, ())
        return next((name for name in candidates if self._compute_content_id(name) in ids), None)

    def find_by_name(self, name: str) -> str | None:
        """Return the subject that is displayed as `name`, or the only one with that alias."""
        candidates = self._batches_by_alias.get(name, {})
        return name if name in self else next(iter(candidates)) if len(candidates) == 1 else None

    def find_earliest(self, name: str) -> str | None:
        """Return the subject that had `name` first, before any later upload made it ambiguous."""
        batches = self._batches_by_alias.get(name, {})
        return min(batches, key=lambda subject: (batches[subject], subject != name), default=None)

    def compute_source_ids(self, table: SourceTable) -> list[str]:
        """Return an identifier for each subject of `table`, which need not be loaded."""
        upload = self._get_upload(table)
        return [
            _hash_content(json.dumps([upload.digest, table.file, key]).encode())
            for key in table.compute_subject_keys()
        ]

    def _get_upload(self, table: SourceTable) -> Upload:
        return (
            Upload("", "")
            if table.upload_index == NO_UPLOAD_INDEX
            else self._uploads[table.upload_index]
        )

    @cached_property
    def _source_ids(self) -> dict[str, list[str]]:
        ids = defaultdict(list)
        for table in self._tables:
            for subject, id_ in zip(table.subjects, self.compute_source_ids(table), strict=True):
                ids[subject].append(id_)
        return ids

    @cached_property
    def _subjects_by_id(self) -> dict[str, str]:
        return {id_: subject for subject, ids in self._source_ids.items() for id_ in ids}

    @cached_property
    def _batches_by_alias(self) -> dict[str, dict[str, int]]:
        """For each alias, the first upload batch of each subject that has it, in upload order."""
        batches: dict[str, dict[str, int]] = defaultdict(dict)
        for table in self._tables:
            for index, subject in enumerate(table.subjects):
                subject_names, file_names = table.get_aliases(index)
                aliases = {*subject_names, *file_names}
                for alias in aliases.union(*map(list_version_1_spellings, file_names)):
                    batches[alias].setdefault(subject, self._get_upload(table).batch)
        return batches

    def _compute_content_id(self, subject: str) -> str:
        cohort, index = self._cohort, self._indices[subject]
        rows = slice(*np.searchsorted(cohort.subject_indices, [index, index + 1]))
        # Sorted and without NaN, so that other files' variables do not affect it.
        values = np.sort(cohort.values[rows][~np.isnan(cohort.values[rows])])
        return _hash_content(cohort.times[rows].tobytes() + values.tobytes())


def _hash_content(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:ID_LENGTH]
