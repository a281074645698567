"""Cross-validates the prediction of new subjects' clusters, on simulated and real cohorts.

A simulated subject has a true label. A real subject's reference label is its cluster when the whole
cohort is clustered.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from curvekin.algorithms.validation.metrics import compute_contingency_table
from curvekin.analyses.clustering.pipeline import run_clustering
from curvekin.analyses.in_memory import MemoryUploadStore
from curvekin.analyses.loading.pipeline import load_cohort
from curvekin.analyses.prediction.pipeline import (
    PredictionResult,
    PredictionStatus,
    predict_new_subjects,
)
from curvekin.analyses.preprocessing.pipeline import preprocess_cohort
from curvekin.analyses.settings.schema import Settings
from curvekin.analyses.spec import AnalysisSpec
from curvekin.cohort.model import EXERCISE_END_ATTRIBUTE, EXERCISE_START_ATTRIBUTE, MASS_ATTRIBUTE
from curvekin.reporting.export.tables import build_tidy_table
from tests.support.harness import make_context, open_file_analysis, store_table
from tests.support.synthetic_data import make_long_table

FOLD_COUNT = 4
_MIN_CONFIDENT_PROBABILITY = 0.9


@dataclass(frozen=True)
class PredictionCase:
    """A long table, and how to make novel subjects from it.

    Their level or shape is changed in `variable`. `unit_error` is a column and its factor.
    """

    table: pd.DataFrame
    variable: str
    unit_error: tuple[str, float]
    true_labels: dict[str, int] | None = None
    indicators: str | None = None


class FittedClusterer:
    """The clustering of one table, which predicts the subjects of other tables."""

    def __init__(self, table: pd.DataFrame, executor: Executor, **settings: object) -> None:
        self._uploads = MemoryUploadStore()
        self._context = make_context(executor, self._uploads)
        upload = store_table(table, self._uploads)
        self._spec = AnalysisSpec((upload,), settings=Settings.parse(settings))
        self._preprocessed = preprocess_cohort(self._spec, self._context)
        self.clustering = run_clustering(self._spec, self._context, evaluate_all_k=False)
        self.labels = dict(
            zip(self.clustering.member_names, self.clustering.labels.tolist(), strict=True)
        )

    def predict(self, table: pd.DataFrame) -> PredictionResult:
        """Predict the cluster of each subject in the long `table`."""
        spec = replace(self._spec, newcomers=(store_table(table, self._uploads),))
        return predict_new_subjects(spec, self._preprocessed, self.clustering, self._context)


def simulate_case(subject_count: int, missing_fraction: float = 0.0) -> PredictionCase:
    """Simulate two variables in three clusters, which differ in shape and by 4 SD in level."""
    rng, labels = np.random.default_rng(0), np.arange(subject_count)[:, None] % 3
    times = np.linspace(0, 1, 24)

    def sample_noise() -> np.ndarray:
        intercepts, slopes = rng.normal(size=(2, subject_count, 1))
        return intercepts + slopes * (times - 0.5) + rng.normal(0, 0.5, (subject_count, len(times)))

    variables = {
        "lift": 30 - 4 * labels + 10 * times ** (0.5 + labels / 2) + sample_noise(),
        "drift": 20 - 4 * labels + 6 * np.cos(np.pi * times) + sample_noise(),
    }
    table = make_long_table(**{name: curves.round(3) for name, curves in variables.items()})
    true_labels = dict(zip(table["subject"].unique(), labels.ravel().tolist(), strict=True))
    is_observed = rng.random(len(table)) >= missing_fraction
    return PredictionCase(table[is_observed], "lift", ("drift", 2.2), true_labels)


def _load_case(path: Path, *fields: object, **named_fields: object) -> PredictionCase:
    with open_file_analysis([path], Settings()) as (spec, context):
        table = build_tidy_table(load_cohort(spec, context).cohort)
    return PredictionCase(table.astype({"subject": str}), *fields, **named_fields)


def get_case_loaders(data_directory: Path) -> dict[str, Callable[[], PredictionCase]]:
    """Return a loader for each named case. Real cohorts are read from `data_directory`."""
    runners = data_directory / "cpet" / "runners"
    liver = data_directory / "longitudinal" / "liver_labs.csv"
    gapminder = data_directory / "panels" / "gapminder.csv"
    return {
        "dense": lambda: simulate_case(120),
        "small": lambda: simulate_case(24),
        "incomplete": lambda: simulate_case(120, missing_fraction=0.7),
        "runners": lambda: _load_case(runners, "ve", (MASS_ATTRIBUTE, 2.2)),
        "liver": lambda: _load_case(
            liver, "albumin", ("albumin", 10), indicators="bili,albumin,protime"
        ),
        "gapminder": lambda: _load_case(gapminder, "lifeExp", ("lifeExp", 12)),
    }


def _shift_level(case: PredictionCase, table: pd.DataFrame) -> pd.DataFrame:
    """Move each subject's mean to 3 SD of all observations above the highest subject mean."""
    column = case.table[case.variable]
    target = column.groupby(case.table["subject"]).mean().max() + 3 * column.std()
    means = table.groupby("subject")[case.variable].transform("mean")
    return table.assign(**{case.variable: table[case.variable] - means + target})


def _reverse_shape(case: PredictionCase, table: pd.DataFrame) -> pd.DataFrame:
    """Reverse `case.variable` in time; in an exercise test, between its start and end only."""
    table, mask = table.copy(), table[case.variable].notna()
    if EXERCISE_START_ATTRIBUTE in table:
        bounds = EXERCISE_START_ATTRIBUTE, EXERCISE_END_ATTRIBUTE
        mask &= table["time"].between(*(table[name].astype(float) for name in bounds))
    curves = table[mask].groupby("subject")[case.variable]
    table.loc[mask, case.variable] = curves.transform(lambda curve: curve.to_numpy()[::-1])
    return table


def apply_unit_error(case: PredictionCase, table: pd.DataFrame) -> pd.DataFrame:
    """Multiply the column of `case.unit_error` by its factor."""
    name, factor = case.unit_error
    return table.assign(**{name: table[name].astype(float) * factor})


NOVELTY_TRANSFORMS: dict[str, Callable[[PredictionCase, pd.DataFrame], pd.DataFrame]] = {
    "far level": _shift_level,
    "reversed": _reverse_shape,
    "wrong unit": apply_unit_error,
}


def cross_validate(
    case: PredictionCase, method: str, folds: Sequence[int] = range(FOLD_COUNT)
) -> dict[str, float]:
    """Return each metric as a fraction of subjects, pooled over `folds`.

    - `copy nearest`, `copy assigned`: a training subject's cluster is ranked first, or assigned.
    - `refit`: a training subject's cluster matches its reference label.
    - `correct`, `correct if confident`: an assigned test subject's cluster matches its label.
    - `novel`, `unassigned`: a test subject has that status.
    - Each key of `NOVELTY_TRANSFORMS`: a transformed test subject gets no cluster.
    """
    settings = {"method": method, "k": 3, "indicators": case.indicators}
    subject_folds = np.random.default_rng(0).permutation(case.table["subject"].nunique())
    row_folds = subject_folds[pd.factorize(case.table["subject"])[0]] % FOLD_COUNT
    outcomes = defaultdict(list)
    with ThreadPoolExecutor(2) as executor:
        true_labels = case.true_labels or FittedClusterer(case.table, executor, **settings).labels
        for fold in folds:
            train, test = case.table[row_folds != fold], case.table[row_folds == fold]
            clusterer = FittedClusterer(train, executor, **settings)
            for metric, outcome in _iter_outcomes(clusterer, case, train, test, true_labels):
                outcomes[metric].append(outcome)
    return {metric: float(np.mean(values)) for metric, values in outcomes.items()}


def _iter_outcomes(
    clusterer: FittedClusterer,
    case: PredictionCase,
    train: pd.DataFrame,
    test: pd.DataFrame,
    true_labels: dict[str, int],
) -> Iterator[tuple[str, bool]]:
    labels = clusterer.labels
    pairs = np.array([(labels[name], true_labels[name]) for name in labels if name in true_labels])
    majority_labels = compute_contingency_table(*pairs.T).argmax(axis=1)
    for prediction in clusterer.predict(train).predictions:
        if prediction.subject in labels:
            yield "copy nearest", prediction.ranked_clusters[:1] == (labels[prediction.subject],)
            yield "copy assigned", prediction.cluster == labels[prediction.subject]
    yield from (("refit", majority_labels[label] == true_label) for label, true_label in pairs)
    assigned_subjects = []
    for prediction in clusterer.predict(test).predictions:
        if prediction.subject not in true_labels:
            continue
        yield "unassigned", prediction.status is PredictionStatus.UNASSIGNED
        yield "novel", prediction.status is PredictionStatus.NOVEL
        if prediction.cluster is not None:
            assigned_subjects.append(prediction.subject)
            is_correct = majority_labels[prediction.cluster] == true_labels[prediction.subject]
            yield "correct", is_correct
            if prediction.probabilities[prediction.cluster] >= _MIN_CONFIDENT_PROBABILITY:
                yield "correct if confident", is_correct
    assigned = test[test["subject"].isin(assigned_subjects)]
    for name, transform in NOVELTY_TRANSFORMS.items():
        for prediction in clusterer.predict(transform(case, assigned)).predictions:
            yield name, prediction.cluster is None
