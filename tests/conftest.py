"""Fixtures for all test directories."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings as hypothesis_settings

from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.in_memory import MemoryCache, MemoryUploadStore
from curvekin.analyses.settings.schema import Settings
from curvekin.analyses.spec import AnalysisSpec
from curvekin.analyses.validation.pipeline import validate_clusters
from curvekin.cohort.io.sources import collect_files

# Makes the command line and Chromium independent of the developer's locale.
os.environ["LANGUAGE"] = "en"
hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None
)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_directory():
    """Return the directory of real data and other tools' results, or skip if it is absent."""
    default_directory = Path(__file__).parents[2] / "shared" / "data"
    directory = Path(os.environ.get("CURVEKIN_TEST_DATA", default_directory))
    if not directory.is_dir():
        pytest.skip("no reference data: set CURVEKIN_TEST_DATA to their directory")
    return directory


def read_named_contents(data):
    """Return (name, bytes) pairs for a DataFrame, a path or several paths."""
    if isinstance(data, pd.DataFrame):
        return [("table.csv", data.to_csv(index=False).encode())]
    paths = [data] if isinstance(data, Path) else data
    return [(name, path.read_bytes()) for name, path in collect_files(paths)]


@pytest.fixture
def make_analysis():
    """Yield a function from `(data, corrections=(), **settings)` to a spec and its context.

    `data` is a DataFrame, a path, several paths, or the name of a simulated example. All analyses
    of one test share one context, and so one cache.
    """
    upload_store = MemoryUploadStore()

    def build(data, corrections=(), **settings):
        example = data if isinstance(data, str) else None
        files = [] if example else read_named_contents(data)
        uploads = tuple(upload_store.add(name, content) for name, content in files)
        return AnalysisSpec(uploads, example, tuple(corrections), Settings.parse(settings)), context

    with ThreadPoolExecutor(2) as executor:
        context = ExecutionContext(upload_store.__getitem__, MemoryCache(), executor, executor)
        yield build


@pytest.fixture
def cluster_data(make_analysis):
    """Return a function from the arguments of `make_analysis` to a `ClusteringResult`."""
    return lambda *args, **settings: run_clustering(*make_analysis(*args, **settings))


@pytest.fixture
def run_validation(make_analysis):
    """Return a function like `cluster_data` that also validates the clusters."""

    def cluster_and_validate(*args, **settings):
        spec, context = make_analysis(*args, **settings)
        return validate_clusters(run_clustering(spec, context), context)

    return cluster_and_validate
