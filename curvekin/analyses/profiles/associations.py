"""Tests of association between the clusters and subject attributes not used for clustering."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from curvekin.algorithms._typing import BoolArray, FloatArray, IntArray
from curvekin.algorithms.validation.effect_size import (
    compute_category_scores,
    compute_rank_scores,
    measure_association,
)
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.validation.result import Association
from curvekin.analyses.validation.retests import select_independent_tests
from curvekin.cohort.model import (
    EXERCISE_END_ATTRIBUTE,
    EXERCISE_START_ATTRIBUTE,
    MASS_ATTRIBUTE,
    make_natural_sort_key,
)
from curvekin.cohort.vocabulary import (
    DATE_NAMES,
    PERSONAL_NAMES,
    normalize_heading,
    tokenize_heading,
)

_MAX_ATTRIBUTES = 30
_MIN_SAMPLE_SIZE = 6
_MIN_NUMERIC_FRACTION = 0.9
# A numeric attribute with more distinct values than this is continuous, not categorical.
_MAX_NUMERIC_CATEGORIES = 5
_MAX_CATEGORIES = 30
# If a column's only value is one of these, a blank means false.
_TRUE_VALUES = {"yes", "y", "x", "1", "true", "✓", "√", "是", "有"}
_IDENTIFIER_WORDS = {"id", "mrn", "phone", "编号"}
_BLANK_CATEGORY = "(blank)"


def compute_associations(clustering: ClusteringResult) -> list[Association]:
    """Test each descriptive attribute against the clusters, and sort by decreasing effect size."""
    associations = (
        list(islice(_iter_associations(clustering), _MAX_ATTRIBUTES)) if clustering.k > 1 else []
    )
    return sorted(associations, key=lambda association: -association.effect_size)


def _iter_associations(clustering: ClusteringResult) -> Iterator[Association]:
    cohort, categories = (
        clustering.problem.cohort,
        clustering.problem.cohort.get_attribute_categories(),
    )
    for name in filter(_is_descriptive_attribute, map(str, cohort.attributes)):
        texts = cohort.attributes[name].to_numpy()[clustering.members]
        numbers = cohort.get_numeric_attribute(name)[clustering.members]
        present_mask, numeric_mask = texts != "", np.isfinite(numbers)
        is_numeric = numeric_mask.sum() >= _MIN_NUMERIC_FRACTION * present_mask.sum()
        levels = tuple(sorted(set(texts[present_mask]), key=make_natural_sort_key))
        if len(levels) == 1 and levels[0].casefold() in _TRUE_VALUES:
            levels, texts = (
                (*levels, _BLANK_CATEGORY),
                np.where(present_mask, texts, _BLANK_CATEGORY),
            )
            present_mask, is_numeric = np.ones_like(present_mask), False
        if (
            name in categories and len(categories[name]) <= _MAX_NUMERIC_CATEGORIES
            if is_numeric
            else len(levels) <= min(_MAX_CATEGORIES, present_mask.sum() // 2)
        ):
            codes = np.array([levels.index(text) for text in texts[present_mask]], dtype=np.int64)
            if _can_test_association(clustering, present_mask, len(levels)):
                table = np.zeros((clustering.k, len(levels)))
                np.add.at(table, (clustering.labels[present_mask], codes), 1)
                yield _test_association(
                    clustering, name, present_mask, compute_category_scores(codes), levels, table
                )
        elif _IDENTIFIER_WORDS.intersection(tokenize_heading(name)):
            continue
        elif is_numeric and _can_test_association(
            clustering, numeric_mask, len(np.unique(numbers[numeric_mask]))
        ):
            cluster_values = (
                numbers[numeric_mask & (clustering.labels == cluster)]
                for cluster in range(clustering.k)
            )
            table = np.array(
                [
                    np.percentile(values if len(values) else np.nan, [25, 50, 75])
                    for values in cluster_values
                ]
            )
            yield _test_association(
                clustering,
                name,
                numeric_mask,
                compute_rank_scores(numbers[numeric_mask]),
                (),
                table,
            )


def _is_descriptive_attribute(heading: str) -> bool:
    """Return false for names, dates and phase markers, which do not describe a subject."""
    return not (
        heading in (EXERCISE_START_ATTRIBUTE, EXERCISE_END_ATTRIBUTE)
        or normalize_heading(heading) in (*PERSONAL_NAMES, *DATE_NAMES, "athlete")
    )


def _can_test_association(
    clustering: ClusteringResult, observed_mask: BoolArray, distinct_count: int
) -> bool:
    cluster_count = len(np.unique(clustering.labels[observed_mask]))
    return min(cluster_count, distinct_count) > 1 and int(observed_mask.sum()) >= max(
        _MIN_SAMPLE_SIZE, 2 * cluster_count
    )


def _encode_labels(labels: IntArray) -> IntArray:
    return np.unique(labels, return_inverse=True)[1]


def _test_association(
    clustering: ClusteringResult,
    name: str,
    observed_mask: BoolArray,
    scores: FloatArray,
    categories: tuple[str, ...],
    table: FloatArray,
) -> Association:
    labels, seed = _encode_labels(clustering.labels[observed_mask]), clustering.settings.seed
    effect_size, p_value = measure_association(scores, labels, seed)
    if not (independent_mask := select_independent_tests(clustering)[observed_mask]).all():
        independent_scores = scores[independent_mask]
        p_value = (
            measure_association(
                independent_scores - independent_scores.mean(axis=0),
                _encode_labels(labels[independent_mask]),
                seed,
            )[1]
            if len(independent_scores) > 1
            else 1
        )
    # Exercise curves are normalized by mass, so testing mass against their clusters is circular.
    is_clustered = name == MASS_ATTRIBUTE and clustering.problem.cohort.is_exercise_test
    return Association(
        name,
        categories,
        table,
        int(observed_mask.sum()),
        effect_size,
        np.nan if is_clustered else p_value,
    )
