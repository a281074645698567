"""The source table of each subject, which identifies it independently of its displayed name."""

from collections import Counter
from dataclasses import dataclass
from pathlib import PurePosixPath

from curvekin.cohort.io.base import UNNAMED_SUBJECT, get_file_stem
from curvekin.cohort.merge.name_normalization import strip_region_suffix

# The `upload_index` of an example cohort's table
NO_UPLOAD_INDEX = -1


@dataclass(frozen=True)
class SourceTable:
    """The subjects of one file or sheet.

    `file`, `upload_index`, `label` and `container` come from the `ParsedFile`. `table_names` holds
    each subject's name within the table, and `subjects` its displayed name in the merged cohort,
    which depends on the other files.
    """

    file: str
    upload_index: int
    label: str
    container: str
    table_names: tuple[str, ...]
    subjects: tuple[str, ...]

    @classmethod
    def from_path(cls, file: str, upload_index: int) -> SourceTable:
        """Describe an unread file, assuming that it holds one subject named after the file."""
        label, container = get_file_stem(file), file.rpartition("/")[0]
        subject = derive_subject_names(UNNAMED_SUBJECT, label, container)[1]
        return cls(file, upload_index, label, container, (UNNAMED_SUBJECT,), (subject,))

    def get_aliases(self, index: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return the names that subject `index` can be displayed under, and its file's names.

        The second tuple is empty unless the table holds one subject.
        """
        name = self.table_names[index]
        subject_names = (
            self.subjects[index],
            *derive_subject_names(name, self.label, self.container),
        )
        is_single = len(self.subjects) == 1
        return subject_names, derive_subject_names(
            UNNAMED_SUBJECT, self.label, self.container
        ) if is_single else ()

    def compute_subject_keys(self) -> list[str]:
        """Return a key for each subject, unique in the table and independent of other files."""
        if len(self.table_names) == 1:
            return [UNNAMED_SUBJECT]
        # Another file can respell a region's name.
        stems = [strip_region_suffix(name) for name in self.table_names]
        counts = Counter(stems)
        pairs = zip(self.table_names, stems, strict=True)
        return [stem if counts[stem] == 1 else name for name, stem in pairs]

    def is_inside(self, directory: str) -> bool:
        """Return whether the file is under `directory`. An empty `directory` never matches."""
        return bool(directory) and PurePosixPath(self.file).is_relative_to(directory)


def derive_subject_names(table_name: str, label: str, container: str) -> tuple[str, str]:
    """Return a subject's plain name, and the qualified name used when the plain one is shared.

    >>> derive_subject_names("P1", "may", ""), derive_subject_names("", "ben", "tests/march")
    (('P1', 'P1 (may)'), ('ben', 'ben (march)'))
    """
    if table_name != UNNAMED_SUBJECT:
        return table_name, f"{table_name} ({label})"
    return label, f"{label} ({get_file_stem(container)})" if container else label
