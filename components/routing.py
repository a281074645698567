"""Dispatch of a request to its page builder or its exporter."""

from collections.abc import Callable

from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.loading.pipeline import load_files
from curvekin.analyses.spec import AnalysisSpec
from curvekin.cohort.diagnostics.reading import NoReadableFiles, NoSubjectsRemaining, UnknownFilter
from curvekin.cohort.errors import InputError
from curvekin.components.layout.export_menu import add_column_switches
from curvekin.components.pages.data.page import build_data_page
from curvekin.components.pages.groups.page import build_groups_page
from curvekin.components.pages.imputation.page import build_imputation_page
from curvekin.components.pages.squad.page import build_squad_page
from curvekin.components.pages.subject.page import build_subject_page
from curvekin.components.rendering import PageLayout
from curvekin.components.view_request import ViewRequest
from curvekin.components.widgets.elements import build_button, build_error_card
from curvekin.reporting.export.registry import (
    PRIVATE_EXPORTS,
    SHAREABLE_EXPORTS,
    Exporter,
    annotate_download_name,
)
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.pseudonyms.figure_labels import pseudonymize_figure_labels
from curvekin.reporting.pseudonyms.mapping import PseudonymMap

_PSEUDONYMIZED_PREFIX = "coded_"

PAGE_BUILDERS: dict[str, Callable[[ViewRequest, ExecutionContext], PageLayout]] = {
    "data": build_data_page,
    "groups": build_groups_page,
    "subject": build_subject_page,
    "squad": build_squad_page,
    "gaps": build_imputation_page,
}


def render_page(view: ViewRequest, context: ExecutionContext) -> PageLayout:
    """Build the requested page, and add pseudonymized chart labels if pseudonyms are enabled."""
    page = _build_requested_page(view, context)
    charts = [
        dynamic.content
        for dynamic in page.results.dynamic_components.values()
        if dynamic.kind == "chart"
    ]
    if view.view_state.get("codes") and load_files(view.spec, context).cohort:
        pseudonyms = PseudonymMap.from_spec(view.spec, context)
        add_column_switches(page.export_columns, pseudonyms.policy)
        for figure in charts:
            figure["layout"]["meta"]["pseudonymized"] = pseudonymize_figure_labels(
                figure, pseudonyms
            )
    return page


def _build_requested_page(view: ViewRequest, context: ExecutionContext) -> PageLayout:
    try:
        return PAGE_BUILDERS.get(view.page, build_groups_page)(view, context)
    except InputError as error:
        if isinstance(error.cause, NoReadableFiles | NoSubjectsRemaining | UnknownFilter):
            return build_data_page(view, context)
        raise


def build_message_page(title: str, message: str, *, in_tab: bool = False) -> PageLayout:
    """Return a page with one error card. `in_tab` adds a button back to the default tab."""
    page = PageLayout()
    buttons = (
        build_button(_("Try again"), "retryRequest", class_name="primary"),
        *([build_button(_("Go back"), "setViewOption", "tab", None)] if in_tab else []),
        build_button(_("Reset all settings"), "resetAllSettings"),
        build_button(_("Start over"), "resetAnalysis"),
    )
    page.results.children.append(build_error_card(title, message, *buttons))
    return page


DOWNLOAD_NAMES = {
    *SHAREABLE_EXPORTS,
    *PRIVATE_EXPORTS,
    *(_PSEUDONYMIZED_PREFIX + name for name in SHAREABLE_EXPORTS),
}


def build_download(name: str, spec: AnalysisSpec, context: ExecutionContext) -> bytes:
    """Return the content of the download `name`, which is one of `DOWNLOAD_NAMES`."""
    base_name = name.removeprefix(_PSEUDONYMIZED_PREFIX)
    return (SHAREABLE_EXPORTS | PRIVATE_EXPORTS)[base_name](
        Exporter(spec, context, is_pseudonymized=base_name != name)
    )


def build_download_name(name: str, spec: AnalysisSpec, context: ExecutionContext) -> str:
    """Return the name that the browser saves the download `name` under."""
    base_name = name.removeprefix(_PSEUDONYMIZED_PREFIX)
    exporter = Exporter(spec, context, is_pseudonymized=base_name != name)
    return name.removesuffix(base_name) + annotate_download_name(base_name, exporter)
