"""Runs analyses on in-memory tables, and measures their CPU time and accuracy."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import IntArray
from curvekin.algorithms.validation.metrics import (
    compute_adjusted_rand_index,
    compute_contingency_table,
)
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.in_memory import MemoryCache, MemoryUploadStore
from curvekin.analyses.settings.schema import Settings
from curvekin.analyses.spec import AnalysisSpec, Upload
from curvekin.api.request import AnalysisRequest
from curvekin.api.runtime import open_context


def make_context(executor: Executor, uploads: MemoryUploadStore | None = None) -> ExecutionContext:
    """Return an `ExecutionContext` with an empty cache."""
    upload_store = MemoryUploadStore() if uploads is None else uploads
    return ExecutionContext(upload_store.__getitem__, MemoryCache(), executor, executor)


def store_table(table: pd.DataFrame, uploads: MemoryUploadStore) -> Upload:
    """Add `table` to `uploads` as a CSV file."""
    return uploads.add("table.csv", table.to_csv(index=False).encode())


def make_table_analysis(
    table: pd.DataFrame, executor: Executor, **settings: object
) -> tuple[AnalysisSpec, ExecutionContext]:
    """Return the spec and context of an analysis of the long `table`."""
    uploads = MemoryUploadStore()
    spec = AnalysisSpec((store_table(table, uploads),), settings=Settings.parse(settings))
    return spec, make_context(executor, uploads)


def time_call[Result](function: Callable[..., Result], *arguments: object) -> tuple[Result, float]:
    """Return the result of the call, and its CPU seconds."""
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def measure_cpu_seconds(function: Callable[..., object], *arguments: object) -> float:
    """Return the CPU seconds of the call."""
    return time_call(function, *arguments)[1]


def score_labels(true_labels: IntArray, labels: IntArray) -> float:
    """Return the adjusted Rand index of `labels`."""
    return compute_adjusted_rand_index(compute_contingency_table(true_labels, labels))


def score_clustering(
    true_labels: IntArray, clustering: ClusteringResult, labels: IntArray | None = None
) -> float:
    """Return the adjusted Rand index, with each excluded subject as a singleton cluster.

    `labels` replaces `clustering.labels`.
    """
    all_labels = clustering.k + np.arange(len(true_labels))
    all_labels[clustering.members] = clustering.labels if labels is None else labels
    return score_labels(true_labels, all_labels)


@contextmanager
def open_file_analysis(
    files: Sequence[Path], settings: Settings, rosters: Sequence[Path] = ()
) -> Iterator[tuple[AnalysisSpec, ExecutionContext]]:
    """Yield the spec of `files`, and a context with the executors and cache that the API uses."""
    request = AnalysisRequest().extend({}, data=files, roster=rosters)
    with open_context(request.contents, request.cache) as context:
        yield replace(request.build_spec(), settings=settings), context
