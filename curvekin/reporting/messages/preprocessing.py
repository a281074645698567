"""Message templates for preprocessing diagnostics."""

from curvekin.cohort.diagnostics import preprocessing as diagnostics
from curvekin.cohort.errors import N_
from curvekin.reporting.i18n.translation import MessageTemplates, ngettext_noop

MESSAGES: MessageTemplates = {
    diagnostics.DuplicateTimesAveraged: ngettext_noop(
        "One reading repeats a subject’s time, and was averaged with it.",
        "{count:,} readings repeat a subject’s time, and were averaged.",
    ),
    diagnostics.ImplausibleValuesMasked: ngettext_noop(
        "{variable}: one impossible reading counts as missing.",
        "{variable}: {count:,} impossible readings count as missing.",
    ),
    diagnostics.ExerciseBinned: N_(
        "Each test’s exercise phase is averaged over {seconds:g} s steps."
    ),
    diagnostics.NoExerciseMarkers: ngettext_noop(
        "One test does not mark all of its exercise, so that was found from load or VO₂.",
        "{count:,} tests do not mark all of their exercise, so that was found from load or VO₂.",
    ),
    diagnostics.NormalizedByMass: N_("Gas volumes are per kg of body mass."),
    diagnostics.MassMissing: ngettext_noop(
        "Gas volumes are not per kg, because {subjects} has no body mass.",
        "Gas volumes are not per kg, because {count:,} tests have no body mass: {subjects}.",
    ),
    diagnostics.Resampled: N_("Readings were averaged onto {count:,} evenly spaced times."),
    diagnostics.AlignedAtStart: N_(
        "Subjects were recorded on different dates, so time counts from each one’s first reading."
    ),
    diagnostics.AlignedByCalendar: N_(
        "Subjects are compared on the same dates, not by the time since each one’s first reading."
    ),
    diagnostics.RangeCheckSkipped: N_(
        "{variable} has many values that a body cannot have. They are kept, in case the column "
        "means something else."
    ),
    diagnostics.AlignedByClock: N_(
        "Subjects were recorded on different dates, and are compared by the time of day."
    ),
    diagnostics.WindowApplied: N_("Only readings from {start} until {end} are used."),
    diagnostics.DaysOverlaid: ngettext_noop(
        "One subject has these hours on several days, which are laid over one another.",
        "{count:,} subjects have these hours on several days, which are laid over one another.",
    ),
    diagnostics.BinnedByMinutes: N_("Readings are averaged over {width:g} min steps."),
    diagnostics.Binned: N_("Readings are averaged over steps of {width:g}."),
    diagnostics.MostlyMissing: N_("It lacks {share:.1%} of its readings; the limit is {limit}%."),
    diagnostics.EmptyWindow: N_("No reading lies in this time window."),
    diagnostics.InvalidClockTime: N_(
        "“{text}” does not fit these times. Give both ends as times of day, such as 13:00, or, "
        "if the data have dates, as dates such as 2026-03-01."
    ),
    diagnostics.InvalidNumericTime: N_("These times are plain numbers, and “{text}” is not one."),
    diagnostics.TooManyRowsToImpute: N_(
        "Filling would give {rows:,} rows, and the limit is {limit:,}. Choose a longer step or "
        "wider bins."
    ),
    diagnostics.DeadChannel: N_("{variable} reads zero for {share:.0%} of the test."),
    diagnostics.StuckChannel: N_("{variable} is stuck at one value for {share:.0%} of the test."),
    diagnostics.GasAnalyzerFault: N_(
        "{variable} reads too low for {minutes:.3g} min: RER is about {rer:.2f}, which points to "
        "the analyser."
    ),
    diagnostics.ImplausibleMass: N_("A body mass of {mass:.4g} kg does not fit this test."),
    diagnostics.SubjectImplausibleValues: ngettext_noop(
        "One impossible reading ({variables}).", "{count:,} impossible readings ({variables})."
    ),
    diagnostics.SubjectDuplicateTimes: ngettext_noop(
        "One repeated time.", "{count:,} repeated times."
    ),
    diagnostics.SubjectMassMissing: N_("No body mass."),
    diagnostics.SubjectVariablesMissing: N_("No readings of {variables}."),
    diagnostics.SingleTimePoint: N_("Read at one time only."),
}
