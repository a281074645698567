"""Localized, abridged tables of the report. The export tables have all rows and columns."""

from collections.abc import Iterator

import numpy as np

from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.prediction.pipeline import PredictionResult
from curvekin.analyses.profiles.zongqi import ZongqiCategory, ZongqiFeatureType
from curvekin.analyses.screening.pipeline import SquadScreening
from curvekin.analyses.settings.schema import SETTING_DECLARATIONS, SQUAD_SETTINGS
from curvekin.cohort.model import (
    EXERCISE_END_ATTRIBUTE,
    EXERCISE_START_ATTRIBUTE,
    make_natural_sort_key,
)
from curvekin.reporting.export.bundle import ExportBundle
from curvekin.reporting.figures.style import get_cluster_color
from curvekin.reporting.i18n.data_labels import translate_data_term
from curvekin.reporting.i18n.formatting import (
    format_label_with_unit,
    format_message,
    format_setting_value,
    format_significant,
)
from curvekin.reporting.i18n.punctuation import (
    append_parenthetical,
    join_items,
    join_sentences,
    prepend_title,
)
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.report.blocks import ReportNotes, ReportRow, ReportTable, Swatch
from curvekin.reporting.report.charts import build_cluster_legend
from curvekin.reporting.text import associations, summary, zongqi
from curvekin.reporting.text.prediction import (
    describe_unassigned_subjects,
    format_prediction_headline,
    summarize_prediction,
)
from curvekin.reporting.text.screening import (
    format_flag_title,
    format_measure_label,
    format_measure_unit,
    format_measure_value,
    format_squad_headline,
)

MAX_ROWS = 500

_MAX_ATTRIBUTES, _MAX_CLUSTER_COLUMNS = 4, 5
_SQUAD_MEASURES = (
    "vo2peak_ml_kg_min vo2peak_ml_min vt1_percent_of_peak vt2_percent_of_peak speed_peak_km_h "
    "power_peak_w hr_peak_bpm rer_peak"
).split()
_MAX_MEASURES = 7


def format_truncation_notice(row_count: int) -> str:
    """Return a truncation notice if `row_count` exceeds `MAX_ROWS`, otherwise an empty string."""
    sentence = _("The first {count:,} are listed; the CSV file has all.")
    return sentence.format(count=MAX_ROWS) if row_count > MAX_ROWS else ""


def build_members_table(clustering: ClusteringResult) -> ReportTable:
    """Build the table of members, sorted by cluster and then by decreasing level."""
    cohort, legend, names = (
        clustering.problem.cohort,
        build_cluster_legend(clustering),
        clustering.member_names,
    )
    levels, categories = (
        clustering.problem.levels[clustering.members],
        cohort.get_attribute_categories(),
    )
    indices = np.lexsort((np.array(names), -levels, clustering.labels))[:MAX_ROWS]
    attribute_names = [
        str(name)
        for name in cohort.attributes
        if name not in (EXERCISE_START_ATTRIBUTE, EXERCISE_END_ATTRIBUTE)
    ]
    attribute_names = sorted(attribute_names, key=lambda name: name not in categories)[
        :_MAX_ATTRIBUTES
    ]
    attributes = cohort.attributes[attribute_names].to_numpy()[clustering.members]
    assert clustering.validation is not None
    confidence = clustering.validation.confidence
    rows: list[ReportRow] = [
        [
            names[index],
            legend[clustering.labels[index]],
            "–" if np.isnan(levels[index]) else format_significant(levels[index]),
            "–" if np.isnan(confidence[index]) else f"{confidence[index]:.0%}",
            *map(translate_data_term, attributes[index]),
        ]
        for index in indices
    ]
    headings = [
        _("Subject"),
        _("Group"),
        summary.format_level_label(clustering),
        _("Confidence"),
        *map(translate_data_term, attribute_names),
    ]
    hint = _("Confidence is how often a member stays in its group when the cohort is resampled.")
    return ReportTable(
        "", join_sentences([hint, format_truncation_notice(len(names))]), headings, rows, {2, 3}
    )


def iter_association_tables(clustering: ClusteringResult) -> Iterator[ReportTable]:
    """Yield attribute-by-cluster tables, with up to `_MAX_CLUSTER_COLUMNS` clusters in each."""
    all_associations = clustering.validation.associations if clustering.validation else []
    title, hint = _("Groups against attributes"), _(associations.ASSOCIATIONS_HINT)
    for first_cluster in range(0, clustering.k if all_associations else 0, _MAX_CLUSTER_COLUMNS):
        cluster_slice, rows = (
            slice(first_cluster, first_cluster + _MAX_CLUSTER_COLUMNS),
            list[ReportRow](),
        )
        for association in all_associations:
            attribute_rows: list[ReportRow] = [
                ["", translate_data_term(category), *cells[cluster_slice], ""]
                for category, cells in associations.format_cluster_cells(association).items()
            ]
            attribute_rows[0][0] = translate_data_term(association.attribute)
            attribute_rows[0][-1] = append_parenthetical(
                associations.describe_association(association, all_associations),
                associations.format_effect_size(association),
            )
            rows += attribute_rows
        headings: ReportRow = [
            _("Attribute"),
            _("Value"),
            *build_cluster_legend(clustering)[cluster_slice],
            _("Effect size"),
        ]
        yield ReportTable(title, "" if first_cluster else hint, headings, rows)


def iter_exclusion_tables(clustering: ClusteringResult) -> Iterator[ReportTable]:
    """Yield the table of excluded subjects and reasons, if there are any."""
    if excluded := clustering.excluded:
        names = sorted(excluded, key=make_natural_sort_key)[:MAX_ROWS]
        rows: list[ReportRow] = [[name, format_message(excluded[name])] for name in names]
        yield ReportTable(
            _("Set aside"),
            format_truncation_notice(len(excluded)),
            [_("Subject"), _("Why set aside")],
            rows,
        )


def iter_prediction_tables(
    prediction: PredictionResult | None, clustering: ClusteringResult
) -> Iterator[ReportTable]:
    """Yield the table of cluster predictions for new subjects, if there is a prediction."""
    if prediction is None:
        return
    names, legend, rows = (
        summary.format_cluster_names(clustering),
        build_cluster_legend(clustering),
        list[ReportRow](),
    )
    for subject_prediction in sorted(
        prediction.predictions, key=lambda item: make_natural_sort_key(item.subject)
    )[:MAX_ROWS]:
        formatted = summarize_prediction(subject_prediction, names)
        cluster_cell = (
            formatted.group
            if subject_prediction.cluster is None
            else legend[subject_prediction.cluster]
        )
        rows.append(
            [
                subject_prediction.subject,
                cluster_cell,
                formatted.confidence,
                formatted.other,
                formatted.diagnostics,
            ]
        )
    headings = [_("Subject"), _("Group"), _("How sure"), _("Next nearest"), _("Remarks")]
    hint = join_sentences(
        [
            describe_unassigned_subjects(prediction),
            format_truncation_notice(len(prediction.predictions)),
        ]
    )
    yield ReportTable(format_prediction_headline(prediction), hint, headings, rows)


def iter_zongqi_tables(clustering: ClusteringResult) -> Iterator[ReportTable]:
    """Yield the table of zongqi criteria by category, if the clusters are classified."""
    if (classification := clustering.zongqi) is None:
        return
    units = {variable.name: variable.unit for variable in clustering.problem.cohort.variables}
    rows: list[ReportRow] = [
        [
            format_label_with_unit(criterion.variable, units[criterion.variable]),
            _("Level") if criterion.feature_type is ZongqiFeatureType.LEVEL else _("Fluctuation"),
            *(format_significant(criterion.values[category]) for category in ZongqiCategory),
            "\n".join(text for _status, text in zongqi.describe_criterion(criterion)),
        ]
        for criterion in classification.criteria
    ]
    category_labels = [_(summary.ZONGQI_LABELS[category]) for category in ZongqiCategory]
    caveat = _("A reading of the groups in terms of traditional Chinese medicine, not a diagnosis.")
    headings = [_("Variable"), "", *category_labels, _("Against the pattern")]
    hint = join_sentences([caveat, zongqi.describe_pattern_fit(classification)])
    yield ReportTable(_("Zongqi reading"), hint, headings, rows, {2, 3, 4})


def iter_squad_blocks(squad: SquadScreening) -> Iterator[ReportTable | ReportNotes]:
    """Yield the squad's ranking table, then its quality flags if there are any."""
    screenings, cluster_by_subject = squad.ranked_screenings[:MAX_ROWS], squad.clusters
    candidates = dict.fromkeys([squad.ranked_by, *_SQUAD_MEASURES])
    measures = [
        name for name in candidates if any(name in screening.values for screening in screenings)
    ]
    measures = measures[:_MAX_MEASURES]
    rows: list[ReportRow] = [
        [
            str(squad.ranks.get(screening.subject, "–")),
            screening.subject,
            "–"
            if (cluster := cluster_by_subject.get(screening.subject)) is None
            else Swatch(str(cluster + 1), get_cluster_color(cluster)),
            *(
                format_measure_value(name, screening.values.get(name))
                + "?" * (name in screening.unreliable_reasons)
                for name in measures
            ),
            join_items(map(format_flag_title, screening.flags)),
        ]
        for screening in screenings
    ]
    titles = [f"{format_measure_label(name)}\n{format_measure_unit(name)}" for name in measures]
    hint = join_sentences(
        [_("A value with “?” is in doubt."), format_truncation_notice(len(squad.screenings))]
    )
    headings = [_("Rank"), _("Athlete"), _("Group"), *titles, _("Flags")]
    yield ReportTable(
        format_squad_headline(squad), hint, headings, rows, {0, *range(3, 3 + len(measures))}
    )
    if flags := [
        prepend_title(screening.subject, format_message(flag))
        for screening in screenings
        for flag in screening.flags
    ]:
        yield ReportNotes(_("Flags"), flags)


def build_settings_table(bundle: ExportBundle) -> ReportTable:
    """Build the table of effective settings and their sources, omitting unused (None) ones."""
    effective = bundle.effective_settings
    if bundle.squad:
        effective |= {name: getattr(bundle.requested_settings, name) for name in SQUAD_SETTINGS}
        effective["rank_by"] = bundle.squad.ranked_by
    rows: list[ReportRow] = []
    for name, value in effective.items():
        setting, requested = SETTING_DECLARATIONS[name], getattr(bundle.requested_settings, name)
        if value is not None:
            explicit_source = _("Default") if requested == setting.default else _("Chosen")
            source = _("Automatic") if requested is None else explicit_source
            rows.append([_(setting.label), format_setting_value(name, value), source])
    return ReportTable("", "", [_("Setting"), _("Value"), _("Source")], rows)
