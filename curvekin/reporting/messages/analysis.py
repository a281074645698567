"""Message templates for the diagnostics of an analysis."""

from curvekin.analyses import diagnostics
from curvekin.cohort.errors import N_
from curvekin.reporting.i18n.translation import MessageTemplates, ngettext_noop

MESSAGES: MessageTemplates = {
    diagnostics.NumberOutOfRange: N_("“{setting}” takes a number from {low:,} to {high:,}."),
    diagnostics.NotAnInteger: N_("“{setting}” takes a whole number."),
    diagnostics.UnknownChoice: N_("“{given}” is not a choice for “{setting}”. Choices: {choices}."),
    diagnostics.UnknownSubject: N_("There is no subject “{subject}”."),
    diagnostics.WouldOverwrite: N_("{path} is an input. Choose another place for the output."),
    diagnostics.InvalidSpec: N_("This tab’s stored analysis is damaged."),
    diagnostics.MissingUpload: N_("These files are no longer stored here. Add them again."),
    diagnostics.TooFewSubjects: N_(
        "Finding groups needs at least two subjects with usable curves."
    ),
    diagnostics.TooManySubjects: N_(
        "Comparing all pairs is limited to {limit:,} subjects, and there are {subjects:,}. "
        "The methods “sparse” and “raw” have no such limit."
    ),
    diagnostics.TooManyClusters: N_(
        "K is {k}, but these subjects can form at most {limit} groups."
    ),
    diagnostics.TooFewComplete: N_(
        "This method needs a reading at every time, which {complete:,} of {subjects:,} subjects "
        "have. Choose another method."
    ),
    diagnostics.TooFewSolvable: N_(
        "Only {solvable:,} of {subjects:,} subjects have the readings to fit {basis} basis "
        "functions alone. Choose fewer, or the method “sparse”."
    ),
    diagnostics.TooManyCoefficients: N_(
        "{indicators} indicators with {basis} basis functions each are over the model’s limit of "
        "{limit} coefficients. Choose fewer of either."
    ),
    diagnostics.TooFewIndicators: N_(
        "Clustering indicators needs at least three, and {subject} has fewer."
    ),
    diagnostics.OutsideSelection: N_("Its {attribute} is not “{value}”."),
    diagnostics.ExcludedByUser: N_("Set aside by you."),
    diagnostics.TooFewObservations: N_("It has too few readings of the chosen indicators."),
    diagnostics.IncompleteSubject: N_("It lacks readings, and this method needs them all."),
    diagnostics.UnsolvableSubject: N_("Its own readings do not settle {basis} basis functions."),
    diagnostics.IsolatedSubject: N_(
        "Unlike anyone else: its nearest neighbours are {times_usual:.1f} times as far as usual."
    ),
    diagnostics.ShapeSelected: N_("Curves are compared by shape, which allows for shifts in time."),
    diagnostics.IndicatorsAbsent: N_("Usual indicators that these files lack: {variables}."),
    diagnostics.IndicatorsRare: N_("Left out because many subjects lack them: {variables}."),
    diagnostics.MetsRedundantWithVo2: N_("METs is left out because it repeats VO₂."),
    diagnostics.ComparedOnFewerVariables: ngettext_noop(
        "{subjects} lacks a sound curve for some indicators, and is compared on the rest.",
        "{count:,} subjects lack some indicators, and are compared on the rest: {subjects}.",
    ),
    diagnostics.MissingValuesInterpolated: N_(
        "Gaps, {share:.0%} of the curves, were bridged by straight lines."
    ),
    diagnostics.TruncatedToShortest: N_(
        "Only the first {minutes:.1f} min are compared, where every test has readings."
    ),
    diagnostics.AllSubjectsIdentical: N_("All the curves are identical, so there is one group."),
    diagnostics.OnlyTwoSubjects: N_("Two subjects are too few to tell groups apart."),
    diagnostics.SparseSelectedForMissingness: N_(
        "{share:.0%} of the readings are missing, so one model is fitted to all subjects."
    ),
    diagnostics.SparseSelectedForFewObservations: ngettext_noop(
        "Most subjects have one reading, so one model is fitted to them all.",
        "A typical subject has {count} readings, so one model is fitted to them all.",
    ),
    diagnostics.SparseSelectedForSpacing: N_(
        "The readings are unevenly spaced, so a model that fits them at their own times is used."
    ),
    diagnostics.SparseSelectedForSize: N_(
        "Shapes can be compared for at most {limit:,} subjects, so a model is used."
    ),
    diagnostics.PaceSelected: N_(
        "The curves are smooth and nearly free of noise, so their main components are grouped."
    ),
    diagnostics.ComponentsUsed: ngettext_noop(
        "One component describes the curves.", "{count} components describe the curves."
    ),
    diagnostics.MissingValuesImputed: N_(
        "{share:.0%} of the values are filled in, not measured ({filler})."
    ),
    diagnostics.NoObservationsForImputation: N_("There are no readings to fill the gaps from."),
    diagnostics.InvalidStep: N_(
        "“{text}” is not a step for these times. Give a number above 0. If the times have a known "
        "unit, it may end in s, min, h or d."
    ),
    diagnostics.DrawsUnsupported: N_(
        "{filler} has no model to draw from. For multiple imputation choose auto, gp or pace."
    ),
    diagnostics.TooManyDraws: N_("These data are too large for more than {limit:,} imputations."),
    diagnostics.ImputerTooSlow: N_(
        "{filler} would take over {minutes} minutes on these data. Choose auto, or wider bins."
    ),
    diagnostics.LogTransformed: N_("Skewed, and so modelled on the log scale: {variables}."),
    diagnostics.SqrtTransformed: N_(
        "Skewed, and so modelled on the square-root scale: {variables}."
    ),
    diagnostics.ConstantVariablesDropped: N_(
        "Left out because the readings do not vary: {variables}."
    ),
    diagnostics.PerClusterCovariance: N_("Each group has its own spread and noise."),
    diagnostics.SharedCovariance: N_("The groups share one spread and noise."),
    diagnostics.HeavyTails: N_("Some subjects are far more erratic than others, and weigh less."),
    diagnostics.SingleClusterFitsBest: N_("By BIC, one group describes these data best."),
    diagnostics.EmptyClusters: N_("Of the {asked} groups asked for, only {k} have members."),
    diagnostics.SelectedOnSample: N_(
        "The basis, K and the model’s form were chosen on {count:,} subjects. The groups were then "
        "fitted to everyone."
    ),
    diagnostics.ExtremeExtrapolation: ngettext_noop(
        "One subject’s fitted curve runs far outside all readings, which distorts the groups.",
        "{count:,} subjects’ fitted curves run far outside all readings, and distort the groups.",
    ),
    diagnostics.ZongqiNeedsThreeClusters: N_("The zongqi names need three groups."),
    diagnostics.ZongqiNeedsVitals: N_(
        "The zongqi names need heart rate or breathing rate in every group."
    ),
    diagnostics.ZongqiOverridesK: N_(
        "The zongqi names need three groups, though the data alone would choose {k}."
    ),
    diagnostics.RobustSelected: N_(
        "This is a short panel, of {readings} times, so it is grouped by one score that resists "
        "outliers."
    ),
    diagnostics.CollinearVariablesDropped: N_(
        "Left out as a sum or a repeat of other variables: {variables}."
    ),
    diagnostics.OutliersReplaced: ngettext_noop(
        "One reading of {readings:,} breaks from its subject’s own trend, which replaces it.",
        "{count:,} of {readings:,} readings break from their subject’s own trend, which "
        "replaces them in the score.",
    ),
    diagnostics.OutliersKept: ngettext_noop(
        "One reading breaks from its subject’s own trend, and stays in the score, as published.",
        "{count:,} readings break from their subject’s own trend, and stay in the scores, as "
        "published.",
    ),
    diagnostics.TooShortForTrends: N_(
        "With fewer than {fewest} readings in a curve, an outlier cannot be told from a trend, so "
        "every reading counts."
    ),
    diagnostics.TooFewForMcd: N_(
        "There are too few complete readings for MCD on {indicators} variables, so the ordinary "
        "mean and covariance are used."
    ),
    diagnostics.PooledAtSomeTimes: ngettext_noop(
        "One time has too few subjects for an MCD of its own, and takes the pooled fit.",
        "{count:,} times have too few subjects for an MCD of their own, and take the pooled fit.",
    ),
    diagnostics.PooledForSomeSubjects: ngettext_noop(
        "One subject has too few times for an MCD of its own, and takes the pooled fit.",
        "{count:,} subjects have too few times for an MCD of their own, and take the pooled fit.",
    ),
    diagnostics.ReassignedBySubjectOutliers: ngettext_noop(
        "An outlying reading of {variable} pulls its classical score.",
        "{count:,} outlying readings pull its classical score, the largest in {variable}.",
    ),
    diagnostics.ReassignedAtBoundary: N_(
        "It lies near a border, which a small change in the scores moves."
    ),
    diagnostics.ReassignedByCohortOutliers: N_(
        "Other subjects’ outliers redraw the classical groups around it."
    ),
    diagnostics.ReassignedByWeights: N_("The two scores weigh its variables differently."),
}
