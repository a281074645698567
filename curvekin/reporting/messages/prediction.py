"""Message templates for diagnostics about the prediction of new subjects."""

from curvekin.analyses.prediction import diagnostics
from curvekin.cohort.errors import N_
from curvekin.reporting.i18n.translation import MessageTemplates

MESSAGES: MessageTemplates = {
    diagnostics.TooManyNewSubjects: N_(
        "At most {limit:,} new subjects can be placed at once, and there are {count:,}."
    ),
    diagnostics.MassRequiredForPrediction: N_(
        "It has no body mass, and the groups were found per kg."
    ),
    diagnostics.RequiredVariablesMissing: N_(
        "It has no usable readings of {variables}, which the groups need."
    ),
    diagnostics.OutsideTimeRange: N_(
        "None of its readings lies within the times that were grouped."
    ),
    diagnostics.OutsideDateRange: N_(
        "It was recorded on other dates than the cohort. To place it, line subjects up by the "
        "time of day or by their first reading."
    ),
    diagnostics.CurveTooShort: N_(
        "Its readings are far fewer, or cover far less time, than any member’s."
    ),
    diagnostics.PredictedWithoutVariables: N_("Compared without {variables}."),
    diagnostics.PartlyOutsideTimeRange: N_(
        "{share:.0%} of its readings lie beyond the cohort’s times, and were left out."
    ),
    diagnostics.AtypicalForCluster: N_(
        "{variable} is unusual for this group, and another fits it. Look for wrong readings."
    ),
    diagnostics.LevelFarAbove: N_("{variable} is far higher than in the nearest group."),
    diagnostics.LevelFarBelow: N_("{variable} is far lower than in the nearest group."),
    diagnostics.AtypicalShape: N_("{variable} takes a different course than in the nearest group."),
}
