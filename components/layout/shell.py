"""The application shell: header, status bar, welcome screen and the containers of the pages."""

from typing import Any

from dash import Dash, dcc, html
from dash.development.base_component import Component

from curvekin.cohort.diagnostics.reading import InputTooLarge, TooManyFiles
from curvekin.cohort.errors import N_
from curvekin.cohort.io.sources import MAX_FILES
from curvekin.components.layout.export_menu import build_export_menu
from curvekin.components.layout.retention_notice import describe_data_retention
from curvekin.components.widgets.elements import build_button, build_drop_zone
from curvekin.reporting.export.registry import PRIVATE_EXPORTS
from curvekin.reporting.i18n.formatting import format_message
from curvekin.reporting.i18n.translation import LANGUAGES, _, get_language_tag
from curvekin.server.config import MEGABYTE, ServerConfig
from curvekin.server.storage.uploads import get_max_upload_mb

INDEX_TEMPLATE = """<!DOCTYPE html>
<html lang="{%language%}">
<head>{%metas%}<title>{%title%}</title><link rel="icon" href="assets/logo.svg">{%css%}</head>
<body>{%app_entry%}<footer>{%config%}{%scripts%}{%renderer%}</footer></body>
</html>"""

PAGE_TITLES = {
    "data": N_("Data"),
    "groups": N_("Groups"),
    "subject": N_("Subject"),
    "squad": N_("Squad"),
    "gaps": N_("Gaps"),
}

EXAMPLE_CARDS = {
    "squad": (
        N_("Running squad"),
        N_("36 treadmill ramp tests, breath by breath, with eight indicators."),
    ),
    "vitals": (
        N_("Afternoon vitals"),
        N_("52 older adults’ wearable readings, 70% missing, read as zongqi groups."),
    ),
    "panel": (
        N_("Regional panel"),
        N_("36 regions over 15 years, with seven variables and some typing errors."),
    ),
}


class LocalizedDash(Dash):
    """A Dash app whose index page is in the request's language."""

    def interpolate_index(self, *args: Any, **kwargs: Any) -> str:
        """Return the index HTML with its language tag and a translated loading message."""
        index: str = super().interpolate_index(*args, **kwargs)
        return index.replace("{%language%}", get_language_tag()).replace(
            "Loading...", _("Loading…")
        )


def build_locale_updates(config: ServerConfig) -> list[tuple[Any, dict[str, Any]]]:
    """Return the `(id, properties)` updates that translate an open tab's shell."""
    return [
        ("frame", {"children": _build_localized_children(config)}),
        ("shell", _build_script_attributes(config)),
    ]


def _build_script_attributes(config: ServerConfig) -> dict[str, Any]:
    """Return the messages and limits that the scripts read with `getConfigValue`."""
    return {
        "data-increase": _("Increase"),
        "data-decrease": _("Decrease"),
        "data-uploading": _("Uploading"),
        "data-no-response": _("Curvekin is not answering. Check that it still runs, then reload."),
        "data-upload-failed": _("The upload broke off. The server may be stopped, or out of disk."),
        "data-download-failed": _(
            "No file was downloaded. Check that Curvekin still runs, then reload and try again."
        ),
        "data-confirm-start-over": _(
            "Start over, without these files, corrections and settings? Undo brings them back."
        ),
        "data-no-files": _("No files were found there."),
        "data-confirm-delete": _("Delete your files and results from this server, in every tab?"),
        "data-too-large": format_message(InputTooLarge(round(get_max_upload_mb(config)))),
        "data-too-many": format_message(TooManyFiles(MAX_FILES)),
        "data-private-exports": " ".join(PRIVATE_EXPORTS),
        "data-max-bytes": get_max_upload_mb(config) * MEGABYTE,
        "data-max-files": MAX_FILES,
    }


def build_shell(config: ServerConfig) -> Component:
    """Return the app's root layout, with empty page regions."""
    return html.Div(
        [
            html.Div(_build_localized_children(config), id="frame"),
            html.Main([html.Aside(id="panel"), html.Div(id="results")], id="workspace"),
            *(dcc.Store(id=name) for name in ("request", "shown", "reply")),
            *(dcc.Store(id=name) for name in ("download-request", "download-reply")),
            dcc.Download(id="download"),
            html.Div(id="plotly-preloader", hidden=True),
        ],
        id="shell",
        **_build_script_attributes(config),
    )


def _build_localized_children(config: ServerConfig) -> list[Component]:
    """Return the parts of the shell that contain translated text."""
    overlay = html.Div(_("Drop to add these files"), id="drop-overlay")
    return [_build_header(), _build_status_bar(), _build_welcome_screen(config), overlay]


def _build_header() -> Component:
    steps = [
        build_button(_(title), "openPage", page, class_name=f"step step-{page}")
        for page, title in PAGE_TITLES.items()
    ]
    return html.Header(
        [
            html.Div([html.Img(src="assets/logo.svg", alt=""), "Curvekin"], className="brand"),
            html.Nav(steps),
            html.Span(_("Simulated example"), className="badge simulated"),
            html.Div(
                [
                    _build_history_button("undo", _("Undo the last change"), "Control+Z"),
                    _build_history_button("redo", _("Redo the change"), "Control+Shift+Z"),
                    build_export_menu(),
                    build_button(
                        _("Start over"), "resetAnalysis", class_name="borderless start-over"
                    ),
                    build_button(_("Delete my data"), "deleteData", class_name="borderless"),
                    _build_language_switch(),
                ],
                className="buttons",
            ),
        ],
        id="top",
    )


def _build_history_button(action: str, label: str, shortcut: str) -> Component:
    """Return an icon button, which `assets/history.js` enables."""
    component = build_button("", action, class_name=f"borderless history {action}")
    vars(component).update({"title": label, "aria-label": label, "aria-keyshortcuts": shortcut})
    return component


def _build_language_switch() -> Component:
    """Return a button for each other language, labeled in that language."""
    current = get_language_tag().partition("-")[0]
    buttons = [
        build_button(html.Span(name, lang=code), "setLanguage", code, class_name="borderless")
        for code, name in LANGUAGES.items()
        if code != current
    ]
    disclaimer = (
        [] if current == "en" else [html.Span(_("Translated by a model"), className="hint")]
    )
    tooltip = _("The Chinese translation was written by a language model, and may hold errors.")
    return html.Div([*buttons, *disclaimer], className="language", title=tooltip)


def _build_status_bar() -> Component:
    """Return the progress bar and the alert, whose text `assets/state.js` sets."""
    return html.Div(
        [
            html.Div(
                [
                    html.Span(id="progress-step"),
                    html.Progress(id="progress-bar", max=1),
                    build_button(_("Cancel"), "cancelTask"),
                ],
                id="progress",
                role="status",
            ),
            html.Div(
                [
                    html.Span(id="alert-text"),
                    build_button(_("Undo"), "undo", class_name="undo"),
                    build_button(_("Close"), "dismissAlert"),
                ],
                id="alert",
                role="alert",
            ),
        ],
        id="status",
    )


def _build_welcome_screen(config: ServerConfig) -> Component:
    examples = [
        build_button(
            [
                html.Img(src=f"assets/{name}.svg", alt=""),
                html.Strong(_(title)),
                html.Span(_("Simulated"), className="badge"),
                html.Span(_(description), className="hint"),
            ],
            "loadExample",
            name,
            class_name="example",
        )
        for name, (title, description) in EXAMPLE_CARDS.items()
    ]
    return html.Section(
        [
            html.H1(_("Find out who is like whom")),
            html.P(
                _(
                    "Curvekin sorts exercise tests and other physiological curves into groups, "
                    "and says how far the groups can be trusted."
                ),
                className="lead",
            ),
            build_drop_zone(compact=False),
            build_button(
                _("Download a template for your own table"),
                "downloadFile",
                "template.csv",
                class_name="link template",
            ),
            html.H2(_("Or try an example")),
            html.Div(examples, className="examples"),
            html.P(describe_data_retention(config), className="hint"),
        ],
        id="welcome",
    )
