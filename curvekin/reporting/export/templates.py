"""CSV templates for users to complete and upload: an example data table and a roster."""

import pandas as pd

from curvekin.cohort.model import (
    EXERCISE_END_ATTRIBUTE,
    EXERCISE_START_ATTRIBUTE,
    MASS_ATTRIBUTE,
    Cohort,
)


def build_data_template() -> pd.DataFrame:
    """Build an example table of two subjects, with empty cells for missing observations."""
    rows = [
        ("example 1", 0, 72, 98, 36.6, "female"),
        ("example 1", 5, 75, None, 36.7, "female"),
        ("example 1", 10, 74, 97, 36.7, "female"),
        ("example 2", 0, 64, 96, 36.4, "male"),
        ("example 2", 5, None, 97, 36.5, "male"),
        ("example 2", 10, 66, 97, None, "male"),
    ]
    headings = ["subject", "time (min)", "hr (bpm)", "spo2 (%)", "temp (°C)", "sex"]
    return pd.DataFrame(rows, columns=headings)


def build_roster_template(cohort: Cohort) -> pd.DataFrame:
    """Build a row per subject with its attributes, adding blank mass, sex and age if absent."""
    attributes = cohort.attributes.drop(
        columns=[EXERCISE_START_ATTRIBUTE, EXERCISE_END_ATTRIBUTE], errors="ignore"
    )
    existing_names = {str(name).casefold() for name in attributes}
    blank_columns = {
        name: "" for name in (MASS_ATTRIBUTE, "sex", "age") if name not in existing_names
    }
    return pd.concat(
        [pd.DataFrame({"subject": cohort.subjects}), attributes.assign(**blank_columns)], axis=1
    )
