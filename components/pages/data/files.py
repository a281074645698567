"""Table of each uploaded file's format, size and diagnostics."""

from typing import Any

from dash.development.base_component import Component

from curvekin.analyses.loading.uploads import find_removal
from curvekin.analyses.spec import AnalysisSpec
from curvekin.cohort.merge.pipeline import FileReport
from curvekin.cohort.roster.uploads import ROSTER_FORMAT
from curvekin.components.rendering import WRAPPED_COLUMN, RegionBuilder, build_button_column
from curvekin.components.widgets.elements import build_card
from curvekin.reporting.i18n.formatting import format_message, measure_text_width
from curvekin.reporting.i18n.punctuation import append_period, join_clauses, join_sentences
from curvekin.reporting.i18n.translation import _

_CHARACTERS_PER_LINE, _MAX_LINES = 90, 7
_THOUSANDS_FORMATTER = {"function": "params.value && params.value.toLocaleString('en')"}


def build_files_card(
    region: RegionBuilder, spec: AnalysisSpec, files: tuple[FileReport, ...]
) -> Component:
    """Return the file table, with rejected files first and a button to remove or restore each."""
    ordered = sorted(files, key=_get_sort_key)
    rows = [
        {
            "id": f"{file.upload_index} {file.name}",
            "file": file.name,
            "rejected": file.is_rejected,
            "removed": file.is_removed,
            "result": join_sentences(
                [*_describe_file_format(file), *map(format_message, file.diagnostics)]
            ),
            "subjects": file.subject_count or None,
            "rows": file.row_count or None,
            "remove": _("Put back") if file.is_removed else _("Remove"),
            "action": ["toggleFile", *_get_removal_key(file, spec)],
        }
        for file in ordered
    ]
    numeric_column = {
        "type": "rightAligned",
        "flex": 0,
        "width": 92,
        "valueFormatter": _THOUSANDS_FORMATTER,
    }
    columns: list[dict[str, Any]] = [
        {"field": "file", "headerName": _("File"), "flex": 3, **WRAPPED_COLUMN},
        {"field": "result", "headerName": _("Result"), "flex": 5, **WRAPPED_COLUMN},
        {"field": "subjects", "headerName": _("Subjects"), **numeric_column},
        {"field": "rows", "headerName": _("Rows"), **numeric_column},
        build_button_column("remove"),
    ]
    hint = _("Files that need a look come first. A removed file can be put back.")
    line_count = sum(
        1 + measure_text_width(str(row["result"])) // _CHARACTERS_PER_LINE for row in rows
    )
    return build_card(
        _("Files"), hint, region.register_table("files", columns, rows, min(line_count, _MAX_LINES))
    )


def _get_removal_key(file: FileReport, spec: AnalysisSpec) -> tuple[str, str]:
    """Return the name and digest under which `file` is, or would be, listed as removed."""
    upload = spec.files[file.upload_index]
    removal = find_removal(file.name, upload, spec)
    return removal.name if removal else file.name, upload.digest


def _get_sort_key(file: FileReport) -> tuple[bool, ...]:
    return (
        not file.is_rejected,
        not file.is_removed,
        file.format != ROSTER_FORMAT,
        not file.diagnostics,
    )


def _describe_file_format(file: FileReport) -> list[str]:
    if not file.subject_count:
        return [_("Removed.")] if file.is_removed else []
    encoding = "" if file.encoding.casefold() == "ascii" else file.encoding.replace("utf", "UTF")
    return [append_period(join_clauses((_(file.format), encoding)))]
