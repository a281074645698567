"""Stores paths and DataFrames as uploads, and opens a saved analysis among them."""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from curvekin.analyses.archive.serialization import (
    ARCHIVE_SUFFIX,
    SavedAnalysis,
    is_analysis_archive,
    unpack_archive,
)
from curvekin.analyses.export_diagnostics import MultipleSavedFiles
from curvekin.analyses.in_memory import MemoryUploadStore
from curvekin.analyses.settings.schema import Settings
from curvekin.analyses.spec import Upload
from curvekin.api.dataframes import encode_dataframe
from curvekin.api.output_directory import find_previous_outputs
from curvekin.cohort.diagnostics.reading import FileRejected
from curvekin.cohort.errors import InputError
from curvekin.cohort.io.sources import check_upload_limits, collect_files

type PathLike = str | os.PathLike[str]
type Table = pd.DataFrame | pd.Series[Any]
type Sources = PathLike | Table | Iterable[PathLike | Table] | Mapping[Any, Table]

_SIGNATURE_BYTES = 100


def to_path(path: PathLike) -> Path:
    """Convert `path`, and expand a leading `~` as a shell would."""
    return Path(path).expanduser()


def split_sources(
    sources: Sources | None, parameter: str
) -> tuple[list[Path], list[tuple[str, Table]]]:
    """Return the paths, and each table with a file name: its key in a mapping, or `parameter`."""
    paths, tables = [], []
    for name, source in _iter_named_sources(sources, parameter):
        if isinstance(source, pd.DataFrame | pd.Series):
            tables.append((f"{name}.csv", source))
        elif isinstance(source, str | os.PathLike) and not isinstance(sources, Mapping):
            paths.append(to_path(source))
        else:
            raise TypeError(
                f"{parameter} must be a path, a DataFrame, a list of those or a dict of "
                f"DataFrames, got {type(source).__name__}. For arrays, use curvekin.estimators."
            )
    return paths, tables


def _iter_named_sources(sources: object, parameter: str) -> Iterator[tuple[object, object]]:
    if isinstance(sources, Mapping):
        yield from sources.items()
    elif isinstance(sources, Iterable) and not isinstance(sources, str | pd.DataFrame | pd.Series):
        yield from ((f"{parameter}_{number}", source) for number, source in enumerate(sources, 1))
    elif sources is not None:
        yield parameter, sources


def store_sources(
    paths: Iterable[Path],
    tables: Iterable[tuple[str, Table]],
    contents: MemoryUploadStore,
    settings: Settings,
) -> tuple[Upload, ...]:
    """Add the files under `paths`, and `tables` as CSV, to `contents`."""
    return (
        *(contents.add(name, path.read_bytes()) for name, path in find_data_files(paths)),
        *(contents.add(name, encode_dataframe(table, settings)) for name, table in tables),
    )


def extract_saved_analysis(
    paths: list[Path], contents: MemoryUploadStore
) -> tuple[SavedAnalysis | None, list[Path]]:
    """Unpack the saved analysis among `paths` into `contents`. Return it and the other paths."""
    saved_paths = list(filter(_is_saved_file, paths))
    if not saved_paths:
        return None, paths
    if len(saved_paths) > 1:
        raise InputError(MultipleSavedFiles())
    [saved_path] = saved_paths
    try:
        check_upload_limits(1, saved_path.stat().st_size)
        saved, _digest = unpack_archive(saved_path.read_bytes(), contents.store)
    except InputError as error:
        raise InputError(FileRejected(saved_path.name, error.cause)) from error
    return saved, [path for path in paths if path != saved_path]


def _is_saved_file(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return is_analysis_archive(path.name, file.read(_SIGNATURE_BYTES))


def find_data_files(paths: Iterable[Path]) -> list[tuple[str, Path]]:
    """Return `collect_files(paths)` without the outputs of earlier runs inside directories."""
    explicit_paths, get_previous_outputs = list(paths), cache(find_previous_outputs)

    def is_output(path: Path) -> bool:
        outputs = get_previous_outputs(path.parent)
        return path in outputs or (bool(outputs) and path.suffix == ARCHIVE_SUFFIX)

    files = collect_files(explicit_paths)
    data_files = [
        (name, path) for name, path in files if path in explicit_paths or not is_output(path)
    ]
    # For a directory of outputs only, the reader's error says to open its saved analysis.
    return data_files or [(name, path) for name, path in files if path.suffix == ARCHIVE_SUFFIX]


def collect_input_paths(paths: list[Path]) -> frozenset[Path]:
    """Resolve the paths that are read. A saved analysis inside a directory is not read."""
    nested_paths = (
        path
        for directory in filter(Path.is_dir, paths)
        for _name, path in find_data_files([directory])
        if path.suffix != ARCHIVE_SUFFIX
    )
    return frozenset(path.resolve() for path in (*paths, *nested_paths))
