"""Message templates for diagnostics about exercise test screening."""

from curvekin.cohort.diagnostics import screening as diagnostics
from curvekin.cohort.errors import N_
from curvekin.reporting.i18n.translation import MessageTemplates, ngettext_noop

MESSAGES: MessageTemplates = {
    diagnostics.MaskLeak: N_(
        "Ventilation and VO₂ fall by {loss:.0%} from {start:.0f} to {end:.0f} s while the effort "
        "holds, which points to a mask leak."
    ),
    diagnostics.LongGap: N_("There are no gas readings from {start:.0f} to {end:.0f} s."),
    diagnostics.UnlikelyMass: N_(
        "A body mass of {mass:.4g} kg is unlikely for this test. Type it in to mend or confirm it."
    ),
    diagnostics.SubmaximalByRer: N_(
        "RER reached only {rer:.2f}, so the athlete may have had more to give."
    ),
    diagnostics.SubmaximalByHeartRate: N_(
        "Heart rate reached only {rate:.0f} bpm, {share:.0%} of that expected for the age, so the "
        "athlete may have had more to give."
    ),
    diagnostics.ShortTest: N_("Exercise lasts only {seconds:.0f} s, too short to reach VO₂max."),
    diagnostics.NoGasExchangeData: N_("This file has no gas readings."),
    diagnostics.DuplicateTest: N_("It has the same breaths as {subject}, and is not ranked."),
    diagnostics.ErgometerMismatch: N_(
        "The squad mixes treadmill and cycle tests, and this is of the rarer kind. Most people "
        "reach a higher VO₂ running."
    ),
    diagnostics.RampRateMismatch: N_(
        "The load rises at {ratio:.0%} of the squad’s usual rate, so its times and peak load do "
        "not compare."
    ),
    diagnostics.ThresholdsOutOfOrder: N_("VT1 has been placed at or after VT2."),
    diagnostics.NotRecorded: N_("{variable} was not recorded."),
    diagnostics.MassRequired: N_("It needs the body mass."),
    diagnostics.TooFewBreaths: N_("There are too few readings."),
    diagnostics.NotIncremental: N_(
        "VO₂ does not climb gradually for long enough to show a threshold."
    ),
    diagnostics.NoBreakpoint: N_("No criterion shows a clear turn."),
    diagnostics.CriteriaDisagree: N_(
        "The criteria are weak or disagree, so this is only a suggestion."
    ),
    diagnostics.NoSteadyStage: N_(
        "No stage is three minutes of steady, level running with RER up to 1."
    ),
    diagnostics.NotExerciseTests: N_(
        "Screening a squad needs exercise tests, with VO₂ against time. These data have none."
    ),
    diagnostics.SpeedUnitAssumed: N_("Speed has no unit in the files, and is taken as km/h."),
    diagnostics.OutlierBreathsRemoved: N_(
        "{share:.1%} of the VO₂ readings were errant breaths, such as coughs, and are left out."
    ),
    diagnostics.PhasesDetected: ngettext_noop(
        "One test does not mark both ends of exercise, so they were found from its load and VO₂.",
        "{count:,} tests do not mark both ends of exercise, so they were found from load and VO₂.",
    ),
    diagnostics.MixedProtocols: ngettext_noop(
        "One test follows another protocol than the rest.",
        "{count:,} tests follow another protocol than the rest.",
    ),
    diagnostics.NotClustered: N_("There are no groups. {cause}"),
    diagnostics.WeakClusterMember: N_("The curves fit another group about as well."),
    diagnostics.AboveUpperClusterMedian: N_("At least as high as the middle of Group {group}."),
    diagnostics.BelowLowerClusterMedian: N_("No higher than the middle of Group {group}."),
}
