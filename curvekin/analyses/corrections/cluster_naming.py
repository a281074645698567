"""Matching of user-defined cluster names to clusters across changes of settings.

A name is stored with a signature: the cluster's size, K and hashes of a sample of its members. It
applies while most of the sampled members that are still clustered share a cluster of about that
size, so it is never transferred to a cluster that the user has not seen.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.corrections.subject_index import SubjectIndex
from curvekin.analyses.spec import Correction

MAX_CLUSTER_NAME_LENGTH = 40
_MAX_SIZE_DRIFT = 0.25
_MAX_MEMBER_HASHES, _MIN_RETAINED_FRACTION = 20, 0.75


def build_cluster_reference(clustering: ClusteringResult, cluster: int) -> tuple[str, str]:
    """Return the `subject` and `attribute` of a correction that names `cluster`."""
    members = np.flatnonzero(clustering.labels == cluster)
    max_silhouette_member = clustering.members[members[clustering.silhouettes[members].argmax()]]
    subjects = clustering.problem.cohort.subjects
    names = (subjects[member] for member in clustering.members[members])
    return subjects[max_silhouette_member], _format_cluster_signature(
        len(members), clustering.k, names
    )


def _hash_subject(subject: str) -> str:
    return hashlib.sha256(subject.encode()).hexdigest()[:8]


def bind_cluster_name(
    correction: Correction, index: SubjectIndex, find_subject: Callable[[str], str | None]
) -> Correction:
    """Attach one identifier for each member that `correction` refers to by name or by hash.

    `find_subject` maps a name to the displayed name of the subject that is meant.
    """
    hashes = set(_parse_cluster_signature(correction)[2])
    names = sorted(name for name in index.get_known_names() if _hash_subject(name) in hashes)
    members = dict.fromkeys(filter(None, map(find_subject, (correction.subject, *names))))
    return replace(correction, subject_ids=tuple(index.get_ids(member)[0] for member in members))


def update_cluster_name(correction: Correction, index: SubjectIndex) -> Correction | None:
    """Return `correction` under its members' current names, or None if none of them is loaded."""
    members = [member for id_ in correction.subject_ids if (member := index.find_by_ids([id_]))]
    if not members:
        return None
    size, k, _hashes = _parse_cluster_signature(correction)
    return replace(
        correction, subject=members[0], attribute=_format_cluster_signature(size, k, members)
    )


def _format_cluster_signature(size: int, k: int, members: Iterable[str]) -> str:
    return "/".join([str(size), str(k), *sorted(map(_hash_subject, members))[:_MAX_MEMBER_HASHES]])


def _parse_cluster_signature(correction: Correction) -> tuple[int, int, list[str]]:
    """Return the cluster's size, K and the hashes of the sampled members' names."""
    size, k, *hashes = correction.attribute.split("/")
    return int(size), int(k), hashes


def get_custom_cluster_names(clustering: ClusteringResult) -> list[str]:
    """Return each cluster's user-defined name, or an empty string."""
    names = [""] * clustering.k
    if not clustering.problem.cluster_name_corrections:
        return names
    labels = dict(
        zip(map(_hash_subject, clustering.member_names), clustering.labels.tolist(), strict=True)
    )
    for correction in clustering.problem.cluster_name_corrections:
        size, k, hashes = _parse_cluster_signature(correction)
        hashes = hashes or [_hash_subject(correction.subject)]
        votes = Counter(labels[member] for member in hashes if member in labels)
        if k != clustering.k or not votes:
            continue
        [(cluster, vote_count)] = votes.most_common(1)
        # Members excluded since the naming do not count as size drift.
        expected_sizes = size, size * votes.total() / len(hashes)
        drift = min(abs(clustering.sizes[cluster] - expected) for expected in expected_sizes)
        if (
            drift <= max(1, _MAX_SIZE_DRIFT * size)
            and vote_count >= _MIN_RETAINED_FRACTION * votes.total()
        ):
            names[cluster] = correction.value[:MAX_CLUSTER_NAME_LENGTH]
    return names
