"""Comparison of two clusterings of one cohort."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from curvekin.analyses.clustering.comparison import (
    apply_pinned_settings,
    compare_clusterings,
    find_differing_settings,
)
from curvekin.analyses.spec import Correction, CorrectionAction
from curvekin.cohort.errors import InputError
from curvekin.reporting.text.comparison import (
    build_comparison_table,
    describe_agreement,
    format_comparison_headline,
)
from tests.support.synthetic_data import make_three_cluster_table


def test_a_split_reassigns_the_smaller_part_and_exclusions_are_listed_separately(cluster_data):
    exclusions = [Correction(CorrectionAction.EXCLUDE, name) for name in ("s2", "s5")]
    first = cluster_data(make_three_cluster_table(), exclusions, k=3, method="shape")
    second = cluster_data(make_three_cluster_table(), k=2, method="raw")
    comparison = compare_clusterings(first, second)
    assert (len(comparison.subjects), comparison.only_in_first, comparison.only_in_second) == (
        34,
        [],
        ["s2", "s5"],
    )
    assert comparison.adjusted_rand_index == pytest.approx(
        adjusted_rand_score(comparison.first_labels, comparison.second_labels)
    )
    [split] = np.flatnonzero(comparison.matched_clusters < 0)
    assert comparison.reassigned_mask.tolist() == (comparison.first_labels == split).tolist()
    assert sorted(compare_clusterings(second, first).inverse_matches) == [0, 1, 2]
    assert find_differing_settings(first, second) == ["method", "k"]
    table = build_comparison_table(first, second, comparison).set_index("subject")
    assert table.loc["s2"].isna().tolist() == [True, False, True]
    assert table["moved"].sum() == first.sizes[split]


def test_clusterings_of_disjoint_subjects_report_no_agreement(cluster_data):
    comparison = compare_clusterings(
        *(
            cluster_data(make_three_cluster_table(), within=f"side={side}")
            for side in ("left", "right")
        )
    )
    assert format_comparison_headline(comparison) == "No subject is grouped in both"
    assert describe_agreement(comparison.adjusted_rand_index) == ""


def test_pinned_settings_include_an_examples_initial_settings(make_analysis):
    spec, context = make_analysis("vitals")
    pinned = apply_pinned_settings(spec, {"settings": {"k": "4"}, "corrections": []}, context)
    assert (pinned.settings.k, pinned.settings.start) == (4, "13:00")


@pytest.mark.parametrize(
    "pinned",
    [
        "k=3",
        {},
        {"settings": {"k": 10**6}, "corrections": []},
        {"settings": {"unheard_of": 1}, "corrections": []},
        {"settings": {}, "corrections": [{"action": "?"}]},
    ],
)
def test_invalid_pinned_settings_are_rejected(make_analysis, pinned):
    spec, context = make_analysis("vitals")
    with pytest.raises(InputError):
        apply_pinned_settings(spec, pinned, context)
