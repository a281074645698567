"""Small simulated input files, under the names that the manual's commands use."""

import shutil

import numpy as np
import pandas as pd

from curvekin.cohort.datasets.panel import make_panel_cohort
from curvekin.cohort.datasets.squad import make_squad_cohort
from curvekin.cohort.datasets.vitals import make_vitals_cohort
from curvekin.reporting.export.tables import build_tidy_table
from tests.support.synthetic_data import make_clinic_visits, make_three_cluster_table

_CHINESE_HEADINGS = {"subject": "编号", "time": "时间", "hr": "心率", "spo2": "血氧"}


def write_inputs(directory):
    """Write every input file into `directory`."""
    tests = list(build_tidy_table(make_squad_cohort(10)).groupby("subject", observed=True))
    for name, subset in (("exports", tests[:8]), ("new_tests", tests[8:])):
        (directory / name).mkdir()
        for subject, breaths in subset:
            breaths = breaths.drop(columns="subject")
            breaths.to_csv(directory / name / f"{subject}.csv", index=False)
    shutil.copytree(directory / "exports", directory / "测试文件")
    roster = pd.DataFrame({"subject": [name for name, _ in tests[:8]], "age": np.arange(20, 28)})
    for name in ("roster.csv", "名册.csv"):
        roster.to_csv(directory / name, index=False)
    breaths = tests[0][1]
    finnish = pd.DataFrame({"Aika": breaths["time"] / 60, "Happi": breaths["vo2"] / 1000})
    finnish.to_csv(directory / "finnish.csv", index=False)

    vitals = build_tidy_table(make_vitals_cohort())[list(_CHINESE_HEADINGS)]
    hours = pd.to_datetime(vitals["time"]).dt.hour
    vitals = vitals[hours.between(13, 15) & (pd.factorize(vitals["subject"])[0] < 18)]
    vitals = vitals.assign(time=pd.to_datetime(vitals["time"]).dt.strftime("%H:%M:%S"))
    vitals.to_excel(directory / "vitals.xlsx", index=False)
    vitals.rename(columns=_CHINESE_HEADINGS).to_excel(directory / "生命体征.xlsx", index=False)

    make_clinic_visits(24).to_csv(directory / "visits.csv", index=False)
    build_tidy_table(make_panel_cohort()).to_csv(directory / "provinces.csv", index=False)
    make_three_cluster_table(12).to_csv(directory / "curves.csv", index=False)
