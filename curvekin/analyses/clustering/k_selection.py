"""Selection of the number of clusters, K, and the record of how it was selected."""

from dataclasses import dataclass

from curvekin.analyses import diagnostics
from curvekin.cohort.errors import N_, Diagnostic, InputError

# Upper limit of automatic K, since more clusters are hard to interpret.
MAX_AUTOMATIC_K = 10


@dataclass(frozen=True)
class KCriterion:
    """A score at each K, which becomes a chart and the `summary.json` entry `summary_key`.

    The chart plots `scores` minus `baseline`, from `min_plotted_k`, against the axis `label`.
    `label`, `title` and `hint` are untranslated.
    """

    chart_name: str
    summary_key: str
    scores: dict[int, float]
    label: str
    title: str = N_("How many groups?")
    hint: str = N_("Higher is better. The large point is the K used.")
    min_plotted_k: int = 2
    baseline: float = 0.0


@dataclass(frozen=True)
class KSelection:
    """How a method selects K when none is requested.

    `hint` is displayed under the K control. `description` is the report's sentence, with the
    placeholders of `MethodSpec.description`. Both are untranslated.
    """

    criteria: tuple[KCriterion, ...]
    hint: str
    description: str


def build_silhouette_selection(silhouette_by_k: dict[int, float]) -> KSelection:
    """Describe the selection of the K with the highest mean silhouette."""
    return KSelection(
        (KCriterion("by-k", "silhouette_by_k", silhouette_by_k, N_("Mean silhouette")),),
        N_("Automatic: the best mean silhouette."),
        N_("K = {k} was chosen by the mean silhouette {silhouette}."),
    )


def check_requested_k(requested_k: int | None, max_k: int) -> None:
    """Raise `InputError` if `requested_k` exceeds `max_k`."""
    if requested_k is not None and requested_k > max_k:
        raise InputError(diagnostics.TooManyClusters(requested_k, max_k))


def select_k(
    requested_k: int | None, scores_by_k: dict[int, float], subject_count: int
) -> tuple[int, tuple[Diagnostic, ...]]:
    """Return `requested_k`, or else the best K > 1 in `scores_by_k`, which starts at K = 1."""
    check_requested_k(requested_k, len(scores_by_k))
    if len(scores_by_k) == 1:
        return 1, (diagnostics.AllSubjectsIdentical(),)
    if requested_k is None and subject_count == 2:
        return 1, (diagnostics.OnlyTwoSubjects(),)
    return requested_k or max(list(scores_by_k)[1:MAX_AUTOMATIC_K], key=scores_by_k.__getitem__), ()
