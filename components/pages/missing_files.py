"""The page shown when an analysis refers to uploads that the server no longer stores."""

from collections.abc import Sequence

from dash import html

from curvekin.analyses.diagnostics import MissingUpload
from curvekin.analyses.spec import Upload
from curvekin.components.rendering import PageLayout
from curvekin.components.widgets.elements import build_button
from curvekin.reporting.i18n.formatting import format_message, format_truncated_list
from curvekin.reporting.i18n.translation import _


def build_missing_files_page(missing: Sequence[Upload], *, can_continue: bool) -> PageLayout:
    """Return a prompt to upload `missing` again. `can_continue` is whether any data remain."""
    names = [upload.name for upload in missing]
    digests = [upload.digest for upload in missing]
    buttons = [
        build_button(_("Choose files"), "restoreFiles", False, class_name="primary"),
        build_button(_("Choose a folder"), "restoreFiles", True),
        *(
            [build_button(_("Continue without them"), "removeMissingFiles", digests)]
            if can_continue
            else []
        ),
        build_button(_("Start over"), "resetAnalysis"),
    ]
    children = [
        html.H2(format_message(MissingUpload())),
        html.P(format_truncated_list(names, len(names))),
        html.P(
            _("Drop them on this page. Your corrections and settings are kept."), className="hint"
        ),
        html.Div(buttons, className="buttons"),
    ]
    section = html.Section(children, className="card w12 error-card", role="alert")
    vars(section)["data-drop-target"] = "missing"
    page = PageLayout()
    page.results.children.append(section)
    return page
