"""Selection of one test per athlete, since repeated tests are not independent samples."""

import pandas as pd

from curvekin.algorithms._typing import BoolArray
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.cohort.cpet.recording import find_attribute_values


def select_independent_tests(clustering: ClusteringResult) -> BoolArray:
    """Return a mask over the members with one test per athlete.

    The test is drawn at random, since first tests may all come from one season or training phase.
    """
    athletes = pd.Series(
        find_attribute_values(clustering.problem.cohort, ["athlete"]), dtype=object
    )
    member_athletes = (
        athletes.iloc[clustering.members].str.strip().str.casefold().reset_index(drop=True)
    )
    shuffled = member_athletes.sample(frac=1, random_state=clustering.settings.seed)
    return (~shuffled.duplicated() | (shuffled == "")).sort_index().to_numpy()
