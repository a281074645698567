"""Message templates for diagnostics about saved analyses and exported corrections."""

from curvekin.analyses import export_diagnostics as diagnostics
from curvekin.cohort.errors import N_
from curvekin.reporting.i18n.translation import MessageTemplates, ngettext_noop

MESSAGES: MessageTemplates = {
    diagnostics.SavedFileDamaged: N_(
        "This saved analysis is damaged or incomplete. Use another copy, or the original files."
    ),
    diagnostics.SavedFileTooNew: N_(
        "This analysis was saved by a newer Curvekin ({release}). Update Curvekin to open it."
    ),
    diagnostics.MultipleSavedFiles: N_("Open one saved analysis at a time."),
    diagnostics.MatchesSaved: N_("The groups are the same as when they were saved."),
    diagnostics.SavedSettingsRestored: N_(
        "The automatic choices would now give other groups, so the saved choices are used. The "
        "groups are the same as when they were saved."
    ),
    diagnostics.DiffersFromSaved: ngettext_noop(
        "The groups differ from those that were saved, for one subject of {total:,}: {subjects}.",
        "The groups differ from those that were saved, for {count:,} subjects of {total:,}: "
        "{subjects}.",
    ),
    diagnostics.DirectoryNotEmpty: N_(
        "{path} already holds {file}, which may show names. Coded files need a folder of their own."
    ),
    diagnostics.WouldLoseKey: N_(
        "{path} belongs to other data, and would be lost. Give the key another name."
    ),
    diagnostics.UnknownCluster: N_(
        "“{given}” names no group. Give a number from 1 to {k}, an equals sign and the name."
    ),
    diagnostics.KeyInExportDirectory: N_(
        "The key {path} would be handed out with the coded files. Put it somewhere else."
    ),
    diagnostics.AttributeOverridden: N_("{subject}: “{value}” was typed in as {attribute}."),
    diagnostics.ThresholdMoved: N_("{subject}: {threshold} was moved to {seconds:.0f} s."),
    diagnostics.IncludedByUser: N_("{subject} was put back."),
}
