"""Loading and clustering of files on disk, through the pipeline that all interfaces use."""

import numpy as np
import pandas as pd

from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.loading.pipeline import load_cohort
from curvekin.analyses.settings.schema import Settings
from curvekin.cohort.diagnostics import reading as diagnostics
from tests.support.cart_exports import format_minutes_seconds, join_rows, make_zan_export
from tests.support.harness import open_file_analysis


def simulate_ramp(peak, rng):
    times = np.arange(5, 600, 5)
    vo2 = 500 + (peak - 500) * times / 600 + rng.normal(0, 40, len(times))
    columns = (times, vo2, vo2 * (0.8 + times / 1800), vo2 / 30, 70 + times / 5, times * 0)
    return np.column_stack(columns).astype(int).tolist()


def serialize_vyntus(breaths):
    rows = [
        [format_minutes_seconds(t), vo2 / 1000, vco2 / 1000, ve] for t, vo2, vco2, ve, *_ in breaths
    ]
    return join_rows(
        [["Tid", "V'O2", "V'CO2", "V'E"], ["min", *["L/min"] * 3], *rows], "\t"
    ).encode()


def serialize_cosmed(breaths):
    rows = [[t, 30, vo2, vco2, ve, hr] for t, vo2, vco2, ve, hr, _ in breaths]
    return join_rows([["t", "Rf", "VO2", "VCO2", "VE", "HR"], *rows]).encode()


def serialize_zan(breaths):
    return make_zan_export(breaths).replace(b"Load=90\nRecovery=210", b"")


def test_mixed_formats_cluster_by_fitness_and_not_by_format(tmp_path):
    rng = np.random.default_rng(0)
    for peak in (2500, 4500):
        for index, serialize in enumerate([serialize_zan, serialize_vyntus, serialize_cosmed] * 2):
            (tmp_path / f"{peak}-{index}").write_bytes(serialize(simulate_ramp(peak, rng)))
    with open_file_analysis([tmp_path], Settings.parse({"k": 2})) as (analysis, context):
        clustering = run_clustering(analysis, context)
    peaks = [name[:4] for name in clustering.member_names]
    assert sorted(pd.crosstab(np.array(peaks), clustering.labels).to_numpy().ravel()) == [
        0,
        0,
        6,
        6,
    ]


def test_duplicate_and_empty_files_are_rejected_by_name(tmp_path):
    (tmp_path / "copy").mkdir()
    for name, text in {"a.csv": "t,hr\n1,60", "copy/a.csv": "t,hr\n1,60", "b.csv": ""}.items():
        (tmp_path / name).write_text(text)
    paths = [tmp_path / name for name in ("a.csv", "copy", "b.csv")]
    with open_file_analysis(paths, Settings.parse({})) as (analysis, context):
        result = load_cohort(analysis, context)
    assert result.cohort.subjects == ("a",)
    assert result.diagnostics == (
        diagnostics.FileRejected("b.csv", diagnostics.EmptyFile()),
        diagnostics.FileRejected("copy/a.csv", diagnostics.DuplicateFile("a.csv")),
    )
