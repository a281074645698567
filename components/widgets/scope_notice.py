"""The notice, on every page and printout, of the subjects and files that the page excludes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from dash import html
from dash.development.base_component import Component

from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.diagnostics import OutsideSelection
from curvekin.analyses.loading.scope import SubjectScope, get_subject_scope
from curvekin.analyses.spec import AnalysisSpec
from curvekin.cohort.diagnostics.reading import FileRejected
from curvekin.cohort.errors import Diagnostic
from curvekin.cohort.merge.pipeline import FileReport
from curvekin.cohort.model import make_natural_sort_key
from curvekin.cohort.vocabulary import SEX_NAMES
from curvekin.components.rendering import RegionBuilder
from curvekin.components.widgets.elements import build_button, build_print_alternative
from curvekin.reporting.i18n.data_labels import translate_data_term
from curvekin.reporting.i18n.formatting import format_message
from curvekin.reporting.i18n.punctuation import (
    append_period,
    join_items,
    join_sentences,
    prepend_title,
)
from curvekin.reporting.i18n.translation import _, ngettext

_MAX_INLINE_NAMES, _MAX_INLINE_FILES, _MAX_LISTED_ITEMS = 8, 3, 200
_FILTER = re.compile(r"(.*?)\s*([<>]?=)\s*(.*)", re.DOTALL)
_OPERATOR_SYMBOLS = {"=": "=", ">=": "≥", "<=": "≤"}


@dataclass(frozen=True)
class _NoticeEntry:
    """One line of the notice. `anonymous_text` is `text` without subject and file names.

    `collapsed_text` holds a list that is too long for the line.
    """

    text: str
    anonymous_text: str
    action: Component | None = None
    collapsed_text: str = ""
    is_warning: bool = False


def build_scope_notice(
    region: RegionBuilder,
    spec: AnalysisSpec,
    context: ExecutionContext,
    excluded: Mapping[str, Diagnostic] | None = None,
    *,
    reports_files: bool = True,
    reports_rosters: bool = False,
    is_personal: bool = False,
) -> Component:
    """Return the notice, which is hidden if nothing is excluded.

    On pages that display clusters, `excluded` maps each unclustered subject to its reason. If
    `is_personal`, the page is about one subject, and its printout omits all other names.
    """
    scope = get_subject_scope(spec, context)
    entries = [
        *(_describe_files(scope) if reports_files else ()),
        *(_describe_rosters(scope) if reports_rosters else ()),
        *_describe_data_exclusions(scope, spec.settings.only or ()),
        *_describe_clustering_exclusions(scope, excluded or {}),
    ]
    rows = [_render_entry(entry, is_personal) for entry in entries]
    return region.register_block("scope", rows or None, "w12 scope-notice")


def build_row_filter_notice(
    region: RegionBuilder, active_filters: Mapping[str, list[str]], row_count: int, total_count: int
) -> Component:
    """Return the notice of the squad table's filters, given as labels by view option."""
    rows = None
    if active_filters:
        text = _("The table lists only {count:,} of {total:,} tests ({conditions}).").format(
            count=row_count,
            total=total_count,
            conditions=join_items(chain.from_iterable(active_filters.values())),
        )
        cleared: dict[str, list[str]] = {name: [] for name in active_filters}
        action = build_button(_("List everyone"), "setViewOptions", cleared, class_name="link")
        rows = [_render_entry(_NoticeEntry(text, text, action), is_personal=False)]
    return region.register_block("row filter", rows, "scope-notice")


def describe_roster_matches(scope: SubjectScope) -> list[str]:
    """Return one sentence per joined roster. Each names its file, as another may be rejected."""
    template = _("The roster “{file}” matches {share}.")
    return [
        template.format(file=roster.name, share=_format_count_of_total(scope, roster.subject_count))
        for roster in scope.rosters
    ]


def _format_count_of_total(scope: SubjectScope, count: int) -> str:
    total = scope.subject_count
    template = (
        ngettext("{count:,} of {total:,} test", "{count:,} of {total:,} tests", total)
        if scope.is_exercise
        else ngettext("{count:,} of {total:,} subject", "{count:,} of {total:,} subjects", total)
    )
    return template.format(count=count, total=total)


def _build_data_link() -> Component:
    return build_button(_("See the Data page"), "openPage", "data", class_name="link")


def _describe_rejected_files(files: Sequence[FileReport]) -> Iterator[_NoticeEntry]:
    template = ngettext("One file was not read.", "{count:,} files were not read.", len(files))
    summary = template.format(count=len(files))
    # Rosters and the latest uploads come first, so that the likeliest cause is not collapsed.
    ordered = sorted(files, key=lambda file: -file.upload_index)[:_MAX_LISTED_ITEMS]
    causes = [format_message(FileRejected(file.name, file.diagnostics[0])) for file in ordered]
    *leading_lines, last_line = causes[:_MAX_INLINE_FILES]
    collapsed_text = join_sentences(causes[_MAX_INLINE_FILES:])
    if collapsed_text:
        leading_lines, last_line = causes[:_MAX_INLINE_FILES], summary
    yield from (_NoticeEntry(line, "", is_warning=True) for line in leading_lines)
    yield _NoticeEntry(last_line, summary, _build_data_link(), collapsed_text, is_warning=True)


def _describe_files(scope: SubjectScope) -> Iterator[_NoticeEntry]:
    if scope.rejected_files:
        yield from _describe_rejected_files(scope.rejected_files)
    if count := scope.removed_file_count:
        template = ngettext("You removed one file.", "You removed {count:,} files.", count)
        text = template.format(count=count)
        yield _NoticeEntry(text, text, _build_data_link())


def _describe_rosters(scope: SubjectScope) -> Iterator[_NoticeEntry]:
    for roster, summary in zip(scope.rosters, describe_roster_matches(scope), strict=True):
        text = join_sentences([summary, *map(format_message, roster.diagnostics)])
        yield _NoticeEntry(text, "", is_warning=roster.subject_count < scope.subject_count)


def _describe_data_exclusions(
    scope: SubjectScope, filters: Sequence[str]
) -> Iterator[_NoticeEntry]:
    if filters:
        template = _("A filter on the Data page ({conditions}) leaves out {share}.")
        action = build_button(_("Clear the filters"), "resetSetting", "only", class_name="link")
        yield _describe_filters(
            template, filters, _format_count_of_total(scope, scope.filtered_count), action
        )
    if names := scope.removed_subjects:
        label = _("You removed {share}").format(share=_format_count_of_total(scope, len(names)))
        restore = build_button(_("Put back"), "correctSubject", names[0], None, class_name="link")
        yield _list_names(label, names, restore if len(names) == 1 else _build_data_link())


def _describe_clustering_exclusions(
    scope: SubjectScope, excluded: Mapping[str, Diagnostic]
) -> Iterator[_NoticeEntry]:
    outside = [reason for reason in excluded.values() if isinstance(reason, OutsideSelection)]
    if outside:
        yield _describe_filters(
            _("“Group within” ({conditions}) leaves {share} out of the groups."),
            [f"{outside[0].attribute}={outside[0].value}"],
            _format_count_of_total(scope, len(outside)),
            build_button(_("Group everyone"), "resetSetting", "within", class_name="link"),
        )
    if names := [
        name for name, reason in excluded.items() if not isinstance(reason, OutsideSelection)
    ]:
        label = _("Grouping sets aside {share}").format(
            share=_format_count_of_total(scope, len(names))
        )
        yield _list_names(label, sorted(names, key=make_natural_sort_key))


def _describe_filters(
    template: str, filters: Sequence[str], count_text: str, action: Component
) -> _NoticeEntry:
    text, anonymous_text = (
        template.format(
            conditions=join_items(_format_condition(entry, is_anonymous) for entry in filters),
            share=count_text,
        )
        for is_anonymous in (False, True)
    )
    return _NoticeEntry(text, anonymous_text, action)


def _format_condition(condition: str, is_anonymous: bool) -> str:
    """If `is_anonymous`, omit a text value other than the sex, since it may be a person's name.

    >>> _format_condition("age>=18", True), _format_condition("athlete=Ann", True)
    ('age ≥ 18', 'athlete')
    """
    if not (match := _FILTER.fullmatch(condition)):
        return "…" if is_anonymous else condition
    attribute, operator, value = match.groups()
    if is_anonymous and operator == "=" and attribute.casefold() not in SEX_NAMES:
        return translate_data_term(attribute)
    return " ".join(
        (translate_data_term(attribute), _OPERATOR_SYMBOLS[operator], translate_data_term(value))
    )


def _list_names(label: str, names: Sequence[str], action: Component | None = None) -> _NoticeEntry:
    summary, listing = append_period(label), join_items(names[:_MAX_LISTED_ITEMS])
    if (omitted_count := len(names) - _MAX_LISTED_ITEMS) > 0:
        listing = _("{items} and {count:,} more").format(items=listing, count=omitted_count)
    if len(names) > _MAX_INLINE_NAMES:
        return _NoticeEntry(summary, summary, action, listing)
    return _NoticeEntry(append_period(prepend_title(label, listing)), summary, action)


def _render_entry(entry: _NoticeEntry, is_personal: bool) -> Component:
    children: list[Any] = [entry.text]
    if is_personal:
        children = build_print_alternative(entry.text, entry.anonymous_text)
    if entry.action is not None:
        children += [" ", html.Span(entry.action, className="screen-only")]
    if entry.collapsed_text:
        details = [html.Summary(_("Show the list")), html.P(entry.collapsed_text)]
        children.append(html.Details(details, className="screen-only" if is_personal else ""))
    return html.Div(children, className="warning" if entry.is_warning else "")
