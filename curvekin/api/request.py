"""`AnalysisRequest`: the stored inputs and the arguments of API calls, before validation."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from curvekin.analyses.archive.serialization import SavedAnalysis
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.in_memory import MemoryUploadStore
from curvekin.analyses.settings.schema import Settings
from curvekin.analyses.spec import AnalysisSpec, Correction, CorrectionAction, Upload
from curvekin.api.errors import localize_messages
from curvekin.api.keywords import convert_to_strings
from curvekin.api.runtime import ResultCache, open_context
from curvekin.api.sources import (
    Sources,
    collect_input_paths,
    extract_saved_analysis,
    split_sources,
    store_sources,
)


@dataclass(frozen=True)
class AnalysisRequest:
    """A caller's arguments. An analysis of a loaded cohort extends that cohort's request.

    Attributes:
        explicit_settings: Only the settings that were passed, which override those of `saved`.
        input_paths: The files that were read, which no output may overwrite.
        contents: The bytes of every upload, so that no later call reads the disk.
        cache: Shared by all requests that extend this one. It is not pickled.
    """

    uploads: tuple[Upload, ...] = ()
    rosters: tuple[Upload, ...] = ()
    new_subjects: tuple[Upload, ...] = ()
    saved: SavedAnalysis | None = None
    corrections: tuple[Correction, ...] = ()
    explicit_settings: Mapping[str, object] = field(default_factory=dict)
    is_pseudonymized: bool = False
    language: str | None = None
    input_paths: frozenset[Path] = frozenset()
    contents: MemoryUploadStore = field(default_factory=MemoryUploadStore, repr=False)
    cache: ResultCache = field(default_factory=ResultCache, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"cache": ResultCache()}

    def extend(
        self,
        settings: Mapping[str, object],
        *,
        data: Sources | None = None,
        roster: Sources | None = None,
        new_subjects: Sources | None = None,
        corrections: Mapping[CorrectionAction, object] | None = None,
        pseudonymize: bool | None = None,
        language: str | None = None,
    ) -> Self:
        """Return a copy with further inputs and arguments. `corrections` holds subject names."""
        language, contents = language or self.language, MemoryUploadStore(self.contents)
        with localize_messages(language):
            settings = merge_settings(self.explicit_settings, settings)
            parsed = Settings.parse(settings)
            data_paths, data_tables = split_sources(data, "data")
            roster_paths, roster_tables = split_sources(roster, "roster")
            new_paths, new_tables = split_sources(new_subjects, "new_subjects")
            saved, file_paths = extract_saved_analysis(data_paths, contents)
            return replace(
                self,
                uploads=self.uploads + store_sources(file_paths, data_tables, contents, parsed),
                rosters=self.rosters + store_sources(roster_paths, roster_tables, contents, parsed),
                new_subjects=store_sources(new_paths, new_tables, contents, parsed),
                saved=saved or self.saved,
                corrections=(*self.corrections, *_iter_corrections(corrections or {})),
                explicit_settings=settings,
                is_pseudonymized=self.is_pseudonymized if pseudonymize is None else pseudonymize,
                language=language,
                input_paths=self.input_paths
                | collect_input_paths([*data_paths, *roster_paths, *new_paths]),
                contents=contents,
            )

    def build_spec(self) -> AnalysisSpec:
        """Build the spec of the explicit arguments alone, without `saved`."""
        return AnalysisSpec(
            self.uploads,
            settings=Settings.parse(self.explicit_settings),
            rosters=self.rosters,
            newcomers=self.new_subjects,
            pending_corrections=self.corrections,
        )

    @contextmanager
    def open_context(self, *, use_dask: bool = True) -> Iterator[ExecutionContext]:
        """Yield an execution context, with messages and errors in this request's language."""
        with (
            localize_messages(self.language),
            open_context(self.contents, self.cache, use_dask=use_dask) as context,
        ):
            yield context


def merge_settings(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Override `base` by setting, and its `columns` by heading.

    >>> merge_settings({"columns": ["a=time", "b=hr"], "k": 2}, {"columns": "B=ignored"})
    {'columns': ('a=time', 'B=ignored'), 'k': 2}
    """
    merged = {**base, **overrides}
    if base.get("columns") and overrides.get("columns"):
        entries = *convert_to_strings(base["columns"]), *convert_to_strings(overrides["columns"])
        entry_by_heading = {entry.rpartition("=")[0].casefold(): entry for entry in entries}
        merged["columns"] = tuple(entry_by_heading.values())
    return merged


def _iter_corrections(subjects: Mapping[CorrectionAction, object]) -> Iterable[Correction]:
    """Yield in the order of `CorrectionAction`, so that removal overrides the other actions."""
    for action in CorrectionAction:
        for subject in convert_to_strings(subjects.get(action)):
            yield Correction(action, subject)
