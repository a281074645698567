"""Message templates for diagnostics about curve models, zongqi naming and imputation."""

from curvekin.analyses import model_diagnostics as diagnostics
from curvekin.cohort.errors import N_
from curvekin.reporting.i18n.translation import MessageTemplates, ngettext_noop

MESSAGES: MessageTemplates = {
    diagnostics.OutliersRemoved: ngettext_noop(
        "{variable}: one reading lies far from all around it, and is not modelled.",
        "{variable}: {count:,} readings lie far from all around them, and are not modelled.",
    ),
    diagnostics.AveragedForModel: N_(
        "Close readings repeat one another, so the model averages them over {count} even steps."
    ),
    diagnostics.SparseSelectedForZongqi: N_(
        "Zongqi groups differ in fluctuation as well as level, so a model of both is used."
    ),
    diagnostics.ZongqiFit: N_(
        "The groups fit the zongqi pattern on {fits} of {points} points, and go against it on "
        "{contrary}."
    ),
    diagnostics.ZongqiPoorlySupported: N_(
        "The zongqi names are poorly supported: the groups fit the pattern on only {fits} of "
        "{points} points."
    ),
    diagnostics.MissingRows: N_(
        "{share:.0%} of the subjects’ times have no row, and so were not filled. To fill them, add "
        "--step {step}."
    ),
    diagnostics.OffGridObservations: ngettext_noop(
        "One row lies between the steps. It informs the fills, and is not written.",
        "{count:,} rows lie between the steps. They inform the fills, and are not written.",
    ),
    diagnostics.UnobservedSubjects: ngettext_noop(
        "{subjects} has no reading at all, so its values are only the cohort’s.",
        "{count:,} subjects have no reading, so their values are only the cohort’s: {subjects}.",
    ),
}
