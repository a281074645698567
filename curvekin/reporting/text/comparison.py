"""Text and export table for the comparison of two clusterings."""

import numpy as np
import pandas as pd

from curvekin.analyses.clustering.comparison import PartitionComparison
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.cohort.errors import N_
from curvekin.cohort.model import make_natural_sort_key
from curvekin.reporting.i18n.punctuation import join_sentences
from curvekin.reporting.i18n.translation import _, ngettext

# Pairs of minimum adjusted Rand index and message, in decreasing order.
_AGREEMENT_MESSAGES = (
    (0.9, N_("The two agree almost fully.")),
    (0.8, N_("The two agree well.")),
    (0.65, N_("The two agree moderately.")),
    (0.2, N_("The two agree only in part.")),
    (-np.inf, N_("The two agree hardly more than chance would.")),
)


def format_reassignment_headline(moved_count: int, member_count: int) -> str:
    """Return a headline with the number of members that change cluster."""
    if not moved_count:
        return _("No one changes group")
    return ngettext(
        "One of {members:,} changes group", "{count:,} of {members:,} change group", moved_count
    ).format(count=moved_count, members=member_count)


def format_comparison_headline(comparison: PartitionComparison) -> str:
    """Return the reassignment headline, or a notice that the clusterings share no subject."""
    if not comparison.subjects:
        return _("No subject is grouped in both")
    return format_reassignment_headline(
        int(comparison.reassigned_mask.sum()), len(comparison.subjects)
    )


def describe_agreement(adjusted_rand_index: float) -> str:
    """Describe the adjusted Rand index with a verbal grade. Return an empty string for NaN."""
    if np.isnan(adjusted_rand_index):
        return ""
    grade_message = next(
        sentence
        for threshold, sentence in _AGREEMENT_MESSAGES
        if round(adjusted_rand_index, 2) >= threshold
    )
    index_template = _(
        "The adjusted Rand index is {rand:.2f}, where 1 means the same groups and 0 means chance."
    )
    identical_message = _("The groups are the same.")
    return join_sentences(
        [
            identical_message if adjusted_rand_index == 1 else _(grade_message),
            index_template.format(rand=round(adjusted_rand_index, 2) + 0.0),
        ]
    )


def describe_unmatched_subjects(comparison: PartitionComparison) -> str:
    """Report the number of subjects in only one clustering, or return an empty string."""
    count = len(comparison.only_in_first) + len(comparison.only_in_second)
    sentence = ngettext(
        "One subject is grouped in only one of the two, and is not counted.",
        "{count:,} subjects are grouped in only one of the two, and are not counted.",
        count,
    )
    return sentence.format(count=count) if count else ""


def build_comparison_table(
    first: ClusteringResult, second: ClusteringResult, comparison: PartitionComparison
) -> pd.DataFrame:
    """Build the export table with a row per subject in either clustering.

    `moved` is missing unless the subject is in both.
    """
    subjects = sorted({*first.member_names, *second.member_names}, key=make_natural_sort_key)

    def align_column(values: np.ndarray, names: list[str]) -> object:
        return pd.Series(values, names, dtype="Int64").reindex(subjects).array

    return pd.DataFrame(
        {
            "subject": subjects,
            "group": align_column(first.labels + 1, first.member_names),
            "other_group": align_column(second.labels + 1, second.member_names),
            "moved": align_column(comparison.reassigned_mask.astype(int), comparison.subjects),
        }
    )
