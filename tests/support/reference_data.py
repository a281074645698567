"""Loads the reference data sets that tests and benchmarks use."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import IntArray
from curvekin.algorithms.containers import Observations

DATASET_VARIABLES = {
    "growth": ["height_cm"],
    "weather": ["temp_c", "precip_mm"],
    "bone_density": ["spnbmd"],
    "cd4": ["cd4"],
    "liver_labs": ["bili", "albumin", "protime", "ast", "platelet", "alk.phos", "chol"],
    "icu_vitals_hourly": ["hr", "spo2", "temp", "resp", "map"],
    "icu_vitals_irregular": ["hr", "sao2", "temp", "resp"],
}


def get_data_directory() -> Path:
    """Return the directory named by `CURVEKIN_TEST_DATA`."""
    return Path(os.environ["CURVEKIN_TEST_DATA"])


def load_long_table(path: Path, *columns: str) -> Observations:
    """Read `columns` of a CSV file that also has `subject` and `time` columns."""
    table = pd.read_csv(path)
    table = table.assign(subject_index=pd.factorize(table["subject"])[0]).sort_values(
        ["subject_index", "time"]
    )
    return Observations(
        table["subject_index"].to_numpy(),
        table["time"].to_numpy(float),
        table[[*columns]].to_numpy(float),
    )


def load_longitudinal(data_directory: Path, name: str) -> Observations:
    """Read the data set `name`, a key of `DATASET_VARIABLES`."""
    return load_long_table(
        data_directory / "longitudinal" / f"{name}.csv", *DATASET_VARIABLES[name]
    )


def load_ucr_datasets(data_directory: Path) -> dict[str, tuple[Observations, IntArray]]:
    """Return the observations and labels of each data set from the UCR archive, by name."""
    datasets = {}
    for path in sorted((data_directory / "shapes").glob("[A-Z]*.csv")):
        table = pd.read_csv(path)
        series = table.iloc[:, 2:].to_numpy(float)
        observations = Observations.from_table(np.arange(series.shape[1], dtype=float), series)
        datasets[path.stem] = observations, pd.factorize(table["label"])[0]
    return datasets


def load_imputation_case(
    data_directory: Path, case: str
) -> tuple[Observations, Observations, pd.DataFrame]:
    """Return the incomplete observations, the true values, and other tools' errors.

    The true values of a Matérn case have the noise-free curve as a second variable.
    """
    directory = data_directory / "reference" / "gaps"
    columns = ["value", "noise_free"] if case.startswith("matern") else ["value"]
    peers = pd.read_csv(directory / "peers.csv")
    return (
        load_long_table(directory / f"{case}.csv", "value"),
        load_long_table(directory / f"{case.rsplit('_', 1)[0]}.truth.csv", *columns),
        peers[peers["case"] == case].set_index("method"),
    )


def list_imputation_cases(data_directory: Path, *prefixes: str) -> list[str]:
    """Return the names of the imputation cases that start with one of `prefixes`."""
    paths = sorted((data_directory / "reference" / "gaps").glob("*_*[0-9].csv"))
    return [path.stem for path in paths if path.stem.startswith(prefixes)]


def load_clustering_cases(
    data_directory: Path, pattern: str
) -> list[tuple[Observations, IntArray]]:
    """Return the observations and true labels of each case that matches the glob `pattern`."""
    cases = []
    for path in sorted((data_directory / "reference" / "groups").glob(f"{pattern}.csv")):
        source = "growth" if path.stem.startswith("growth") else path.stem.rsplit("_", 1)[0]
        labels = pd.read_csv(path.with_name(f"{source}.truth.csv"))["label"]
        cases.append((load_long_table(path, "value"), pd.factorize(labels)[0]))
    return cases
