"""Rendering of the report as one HTML file with inline CSS, JavaScript and figures."""

import datetime
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path

import orjson
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from plotly.offline import get_plotlyjs

from curvekin.cohort.errors import Diagnostic
from curvekin.reporting.export.bundle import ExportBundle
from curvekin.reporting.figures.style import Figure
from curvekin.reporting.i18n.formatting import format_message
from curvekin.reporting.i18n.punctuation import join_sentences
from curvekin.reporting.i18n.translation import _, get_language_tag
from curvekin.reporting.report import charts, tables
from curvekin.reporting.report.blocks import ReportChart, ReportNotes, ReportSection, ReportTable
from curvekin.reporting.report.methods import build_methods_section
from curvekin.reporting.report.overview import build_cluster_cards, describe_data_size, list_caveats
from curvekin.reporting.text import summary, validation

_MAX_MESSAGES = 100
_HOVER_KEYS = {"text", "hovertext", "customdata", "hovertemplate"}


def render_report(bundle: ExportBundle) -> bytes:
    """Render the report in the current locale, as UTF-8 HTML."""
    clustering, (methods_text, references) = bundle.clustering, build_methods_section(bundle)
    byline = _("Made with Curvekin {release} on {date}")
    html = _load_template().render(
        language=get_language_tag(),
        title=summary.format_headline(clustering),
        byline=byline.format(release=version("curvekin"), date=datetime.date.today()),
        caveats=list_caveats(bundle),
        structure=clustering.structure,
        validation_summary=validation.summarize_validation(clustering),
        cards=build_cluster_cards(clustering),
        sections=list(_iter_sections(bundle)),
        methods_title=_("Methods"),
        methods=methods_text,
        references=references,
        noscript_message=_("The charts need JavaScript. Open this file in a web browser."),
        plotly=get_plotlyjs(),
    )
    return html.encode()


def _iter_sections(bundle: ExportBundle) -> Iterator[ReportSection]:
    clustering, squad = bundle.clustering, bundle.squad
    comparison_tables = (
        *tables.iter_zongqi_tables(clustering),
        *tables.iter_association_tables(clustering),
    )
    yield ReportSection("", [*charts.iter_curve_charts(clustering), *comparison_tables])
    yield ReportSection(_("How well the groups fit"), [*charts.iter_fit_charts(clustering)])
    if squad:
        yield ReportSection(
            _("Squad"), [*charts.iter_squad_charts(squad), *tables.iter_squad_blocks(squad)]
        )
    yield ReportSection(
        _("Members"),
        [tables.build_members_table(clustering), *tables.iter_exclusion_tables(clustering)],
    )
    yield ReportSection(
        _("New subjects"), [*tables.iter_prediction_tables(bundle.prediction, clustering)]
    )
    note_blocks = [
        ReportNotes(
            _("On the data"),
            [*describe_data_size(bundle), *_format_diagnostics(bundle.data_diagnostics)],
        ),
        ReportNotes(_("How these groups were found"), _format_diagnostics(clustering.diagnostics)),
        ReportNotes(_("On the new subjects"), _format_diagnostics(bundle.prediction_diagnostics)),
        ReportNotes(_("On the tests"), _format_diagnostics(squad.diagnostics if squad else ())),
    ]
    yield ReportSection(_("Notes"), [notes for notes in note_blocks if notes.messages])
    yield ReportSection(_("Settings"), [tables.build_settings_table(bundle)])


def _format_diagnostics(diagnostics: tuple[Diagnostic, ...]) -> list[str]:
    omitted_count = len(diagnostics) - _MAX_MESSAGES
    truncation_notice = (
        [_("and {count:,} more").format(count=omitted_count)] if omitted_count > 0 else []
    )
    return [*map(format_message, diagnostics[:_MAX_MESSAGES]), *truncation_notice]


def _serialize_static_figure(figure: Figure) -> str:
    """Serialize a figure to JSON without its hover data."""
    traces = [
        {
            name: value
            for name, value in trace.items()
            if name not in _HOVER_KEYS or trace.get("mode") == "text"
        }
        for trace in figure["data"]
    ]
    static_figure = figure | {"data": traces}
    return orjson.dumps(
        static_figure, lambda array: array.tolist(), orjson.OPT_SERIALIZE_NUMPY
    ).decode()


@cache
def _load_template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(static_json=_serialize_static_figure, paragraph=join_sentences)
    environment.tests["chart"] = lambda block: isinstance(block, ReportChart)
    environment.tests["table"] = lambda block: isinstance(block, ReportTable)
    return environment.get_template("report.html")
