"""Reconciliation of subject names that are spelled differently across files."""

import re
from collections import defaultdict
from dataclasses import replace

from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import Diagnostic
from curvekin.cohort.io.base import ParsedFile

_REGION_PATTERN = re.compile(
    r"([\u4e00-\u9fff]{2,}?)(省|市|(?:壮族|回族|维吾尔)?自治区|特别行政区)?"
)


def normalize_subject_names(files: list[ParsedFile]) -> list[ParsedFile]:
    """Rename variants of a Chinese region (`上海`, `上 海`) to the full name (`上海市`).

    Other near matches only get a diagnostic. Names that occur together in one file are always
    different subjects.
    """
    cohorts = {file_index: file.cohort for file_index, file in enumerate(files) if file.cohort}
    if len(cohorts) < 2:
        return files
    occurrences_by_stem: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for file_index, cohort in cohorts.items():
        for name in cohort.subjects:
            occurrences_by_stem[_split_region_suffix(name)[0]].append((file_index, name))
    renames: dict[int, dict[str, str]] = defaultdict(dict)
    similar_names: dict[int, dict[str, str]] = defaultdict(dict)
    for stem, occurrences in occurrences_by_stem.items():
        names = {name for _, name in occurrences}
        if len(names) == 1 or len(dict(occurrences)) < len(occurrences):
            continue
        canonical_name = max(
            names, key=lambda name: (len(_split_region_suffix(name)[1]), -len(name), name)
        )
        # 吉林省 is not 吉林市, and `a1` may not be `A1`.
        is_certain = (
            _REGION_PATTERN.fullmatch(stem)
            and len({_split_region_suffix(name)[1] for name in names} - {""}) < 2
        )
        for file_index, name in occurrences:
            if name != canonical_name:
                (renames if is_certain else similar_names)[file_index][name] = canonical_name
    return [
        _apply_renames(file, renames[file_index], similar_names[file_index])
        for file_index, file in enumerate(files)
    ]


def strip_region_suffix(name: str) -> str:
    """Return a Chinese region's name without spaces or suffix. Other names are unchanged.

    >>> strip_region_suffix("上 海市"), strip_region_suffix("Anna B")
    ('上海', 'Anna B')
    """
    stem = _split_region_suffix(name)[0]
    return stem if _REGION_PATTERN.fullmatch(stem) else name


def _split_region_suffix(name: str) -> tuple[str, str]:
    """Split a name, without case or spaces, into its stem and administrative suffix.

    >>> list(map(_split_region_suffix, ["广西壮族自治区", "北 京", "沙市", "Anna B"]))
    [('广西', '壮族自治区'), ('北京', ''), ('沙市', ''), ('annab', '')]
    """
    compact_name = "".join(name.split()).casefold()
    match = _REGION_PATTERN.fullmatch(compact_name)
    return (match[1], match[2] or "") if match else (compact_name, "")


def _apply_renames(
    file: ParsedFile, renames: dict[str, str], similar_names: dict[str, str]
) -> ParsedFile:
    if not file.cohort or not (renames or similar_names):
        return file
    notices: list[Diagnostic] = [
        diagnostic_type(len(pairs), *min(pairs.items()))
        for diagnostic_type, pairs in (
            (diagnostics.SubjectNamesNormalized, renames),
            (diagnostics.SimilarSubjectNames, similar_names),
        )
        if pairs
    ]
    subjects = tuple(renames.get(name, name) for name in file.cohort.subjects)
    return replace(
        file,
        cohort=replace(file.cohort, subjects=subjects),
        diagnostics=(*file.diagnostics, *notices),
    )
