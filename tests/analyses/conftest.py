"""Fixture for editing an `AnalysisSpec` incrementally, as the dashboard does."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.corrections.resolution import resolve_corrections
from curvekin.analyses.in_memory import MemoryCache, MemoryUploadStore
from curvekin.analyses.loading.pipeline import load_files
from curvekin.analyses.spec import AnalysisSpec


class AnalysisEditor:
    def __init__(self, executor):
        self.spec, self.uploads = AnalysisSpec(), MemoryUploadStore()
        self.context = ExecutionContext(self.uploads.__getitem__, MemoryCache(), executor, executor)

    def update(self, **changes):
        """Apply `changes`, resolve the corrections and return the rejections."""
        changed = replace(self.spec, **changes)
        self.spec, rejections = resolve_corrections(changed, self.context)
        return rejections

    def submit(self, *corrections):
        return self.update(pending_corrections=corrections)

    def add_files(self, texts, field="uploads"):
        added = (
            replace(self.uploads.add(name, text.encode()), batch=self.spec.next_batch)
            for name, text in texts.items()
        )
        self.update(**{field: (*getattr(self.spec, field), *added)})

    def remove_file(self, name):
        upload = next(upload for upload in self.spec.files if upload.name == name)
        removal = replace(upload, batch=self.spec.next_batch)
        self.update(removed_files=(*self.spec.removed_files, removal))

    def get_attribute(self, name):
        cohort = load_files(self.spec, self.context).cohort
        values = cohort.attributes.get(name, [""] * len(cohort.subjects))
        return dict(zip(cohort.subjects, values, strict=True))

    def get_file_diagnostics(self):
        files = load_files(self.spec, self.context).files
        return [diagnostic for file in files for diagnostic in file.diagnostics]


@pytest.fixture
def editor():
    with ThreadPoolExecutor(2) as executor:
        yield AnalysisEditor(executor)
