"""Labels, formatted measures and the export table of a squad's exercise test screening."""

from collections import defaultdict

import numpy as np
import pandas as pd

from curvekin.algorithms.cpet.thresholds import ThresholdCriterion
from curvekin.analyses.screening.measures import MEASURES, THRESHOLDS
from curvekin.analyses.screening.pipeline import SquadScreening
from curvekin.analyses.screening.result import ScreeningResult, ThresholdStatus
from curvekin.cohort.cpet.recording import PhaseSource
from curvekin.cohort.diagnostics import preprocessing as preprocessing_diagnostics
from curvekin.cohort.diagnostics import screening as screening_diagnostics
from curvekin.cohort.diagnostics.reading import InvalidAttributeValue
from curvekin.cohort.errors import N_, Diagnostic
from curvekin.cohort.model import EXERCISE_END_ATTRIBUTE, EXERCISE_START_ATTRIBUTE, MASS_ATTRIBUTE
from curvekin.reporting.i18n.formatting import format_label, format_message
from curvekin.reporting.i18n.punctuation import join_items, join_sentences, prepend_title
from curvekin.reporting.i18n.translation import _, ngettext
from curvekin.reporting.text.summary import format_cluster_names

THRESHOLD_STATUS_LABELS = {
    ThresholdStatus.AGREED: N_("Criteria agree"),
    ThresholdStatus.UNCERTAIN: N_("Uncertain"),
    ThresholdStatus.MANUAL: N_("Placed by you"),
    ThresholdStatus.NOT_FOUND: N_("Not found"),
}
CRITERION_LABELS = {
    ThresholdCriterion.V_SLOPE: N_("VCO₂ turns up (V-slope)"),
    ThresholdCriterion.VENTILATION: N_("Ventilation turns up"),
    ThresholdCriterion.OXYGEN_EQUIVALENT: N_("VE/VO₂ rises"),
    ThresholdCriterion.RER: N_("RER turns up"),
    ThresholdCriterion.COMPENSATION: N_("VE outruns VCO₂"),
    ThresholdCriterion.CARBON_EQUIVALENT: N_("VE/VCO₂ rises"),
    ThresholdCriterion.END_TIDAL: N_("End-tidal CO₂ falls"),
}
PHASE_SOURCE_LABELS = {
    PhaseSource.MARKER: N_("Marked in the file."),
    PhaseSource.LOAD: N_("Found from the load."),
    PhaseSource.OXYGEN: N_("Found from VO₂."),
    PhaseSource.RECORDING: N_("The end of the recording, for want of a better sign."),
}
EFFORT_CRITERION_LABELS = {
    "plateau": N_("VO₂ plateau"),
    "rer": N_("RER at least 1.10"),
    "heart_rate": N_("Heart rate near its maximum"),
}
VO2PEAK_METHOD = N_("VO₂peak is the highest 30 s moving mean, after interpolating to 1 s.")

_FLAG_TITLES: dict[type[Diagnostic], str] = {
    InvalidAttributeValue: N_("Entry not used"),
    preprocessing_diagnostics.DeadChannel: N_("{variable} dead"),
    preprocessing_diagnostics.StuckChannel: N_("{variable} stuck"),
    preprocessing_diagnostics.GasAnalyzerFault: N_("{variable} reads low"),
    preprocessing_diagnostics.ImplausibleMass: N_("Wrong mass"),
    screening_diagnostics.UnlikelyMass: N_("Check mass"),
    screening_diagnostics.MaskLeak: N_("Mask leak"),
    screening_diagnostics.LongGap: N_("Long gap"),
    screening_diagnostics.SubmaximalByRer: N_("Submaximal"),
    screening_diagnostics.SubmaximalByHeartRate: N_("Submaximal"),
    screening_diagnostics.ShortTest: N_("Too short"),
    screening_diagnostics.NoGasExchangeData: N_("No gas data"),
    screening_diagnostics.DuplicateTest: N_("Duplicate"),
    screening_diagnostics.ErgometerMismatch: N_("Other protocol"),
    screening_diagnostics.RampRateMismatch: N_("Other protocol"),
    screening_diagnostics.ThresholdsOutOfOrder: N_("VT1 after VT2"),
}
_EFFORT_STATUS_LABELS = {True: N_("met"), False: N_("not met"), None: N_("unknown")}


def format_flag_title(flag: Diagnostic) -> str:
    """Return the short localized title of a quality flag."""
    return _(_FLAG_TITLES[type(flag)]).format(variable=format_label(getattr(flag, "variable", "")))


def get_severity_rank(flag: Diagnostic) -> int:
    """Return a sort key that orders flags by decreasing severity."""
    return list(_FLAG_TITLES).index(type(flag))


def format_effort_status(is_met: bool | None) -> str:
    """Return the localized status of a maximal-effort criterion. None means unknown."""
    return _(_EFFORT_STATUS_LABELS[is_met])


def format_measure_label(name: str) -> str:
    """Return the localized label of a measure, with its ventilatory threshold if it has one."""
    threshold, label = THRESHOLDS.get(name.partition("_")[0]), _(MEASURES[name].label)
    if threshold is None:
        return label
    return _("{measure} at {threshold}").format(measure=label, threshold=_(threshold))


def format_measure_unit(name: str) -> str:
    """Return the display unit of a measure. Durations in seconds are displayed in minutes."""
    return _("min") if MEASURES[name].unit == "s" else MEASURES[name].unit


def format_measure_value(name: str, value: float | None) -> str:
    """Format a measure at its precision, a duration as m:ss, and a missing value as a dash."""
    if value is None or np.isnan(value):
        return "–"
    if MEASURES[name].unit == "s":
        return "{}:{:02}".format(*divmod(round(value), 60))
    return f"{value:,.{MEASURES[name].decimals}f}"


def format_squad_headline(squad: SquadScreening) -> str:
    """Return a headline with the numbers of total, ranked and flagged tests."""
    count, flagged_count = (
        len(squad.screenings),
        sum(bool(screening.flags) for screening in squad.screenings.values()),
    )
    template = ngettext(
        "{count:,} test: {ranked:,} ranked, {flagged:,} flagged",
        "{count:,} tests: {ranked:,} ranked, {flagged:,} flagged",
        count,
    )
    return template.format(count=count, ranked=len(squad.ranks), flagged=flagged_count)


def build_squad_table(squad: SquadScreening) -> pd.DataFrame:
    """Build the export table with a row per test in name order, and other attributes last."""
    cluster_by_subject = squad.clusters
    table = pd.DataFrame(
        [
            _build_row(squad, screening, cluster_by_subject)
            for screening in squad.screenings.values()
        ]
    )
    attributes = squad.tests.attributes.set_axis(list(squad.tests.subjects)).loc[
        list(squad.screenings)
    ]
    other_attributes = [name for name in attributes if str(name).casefold() not in table]
    return pd.concat([table, attributes[other_attributes].reset_index(drop=True)], axis=1)


def _build_row(
    squad: SquadScreening, screening: ScreeningResult, cluster_by_subject: dict[str, int]
) -> dict[str, object]:
    subject, phase = screening.subject, screening.phase
    return {
        "subject": subject,
        "rank": squad.ranks.get(subject, np.nan),
        "rank_in_sex": squad.ranks_within_sex.get(subject, np.nan),
        "group": cluster_by_subject.get(subject, np.nan) + 1,
        "sex": screening.person.sex,
        MASS_ATTRIBUTE: round(screening.person.mass, 2),
        "flags": join_sentences(
            prepend_title(format_flag_title(flag), format_message(flag)) for flag in screening.flags
        ),
        **{
            name: round(
                screening.values.get(name, np.nan), measure.decimals + 2 * bool(measure.decimals)
            )
            for name, measure in MEASURES.items()
        },
        **{
            f"{name}_status": threshold.status.value
            for name, threshold in screening.thresholds.items()
        },
        **{
            f"effort_{criterion}": _EFFORT_STATUS_LABELS[getattr(screening.effort, criterion)]
            for criterion in EFFORT_CRITERION_LABELS
        },
        EXERCISE_START_ATTRIBUTE: round(phase.start, 1),
        EXERCISE_END_ATTRIBUTE: round(phase.end, 1),
        "exercise_start_from": phase.start_source.value,
        "exercise_end_from": phase.end_source.value,
        "errant_breaths": screening.removed_count,
        "borderline": format_message(squad.borderline[subject])
        if subject in squad.borderline
        else "",
        "in_doubt": _format_measures_by_reason(screening.unreliable_reasons),
        "why_blank": _format_measures_by_reason(screening.missing_reasons),
        "ranked_by": squad.ranked_by,
        "vo2peak_method": _(VO2PEAK_METHOD),
    }


def _format_measures_by_reason(reasons: dict[str, Diagnostic]) -> str:
    names_by_reason = defaultdict(list)
    for name, reason in reasons.items():
        names_by_reason[reason].append(name)
    return join_sentences(
        prepend_title(join_items(measure_names), format_message(reason))
        for reason, measure_names in names_by_reason.items()
    )


def format_tier_names(squad: SquadScreening) -> list[str]:
    """Return the squad's cluster names, or an empty list if it is not clustered."""
    return format_cluster_names(squad.clustering) if squad.clustering else []
