"""The report's methods paragraph: the steps applied, their parameter values and citations."""

from collections.abc import Iterator, Mapping
from importlib.metadata import version

from curvekin.analyses import diagnostics as analysis_diagnostics
from curvekin.analyses.clustering.result import ClusteringResult
from curvekin.analyses.imputation.registry import IMPUTERS
from curvekin.analyses.settings.schema import SETTING_DECLARATIONS
from curvekin.cohort.diagnostics import preprocessing as preprocessing_diagnostics
from curvekin.reporting.export.bundle import ExportBundle
from curvekin.reporting.i18n.formatting import format_label, format_message
from curvekin.reporting.i18n.punctuation import join_items, join_sentences
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.report.references import REFERENCES
from curvekin.reporting.text.imputation import format_imputer_name
from curvekin.reporting.text.screening import VO2PEAK_METHOD
from curvekin.reporting.text.summary import format_subject_count

_PREPROCESSING_DIAGNOSTICS = (
    preprocessing_diagnostics.ExerciseBinned,
    preprocessing_diagnostics.NormalizedByMass,
    preprocessing_diagnostics.WindowApplied,
    preprocessing_diagnostics.Binned,
    preprocessing_diagnostics.BinnedByMinutes,
    preprocessing_diagnostics.AlignedAtStart,
    preprocessing_diagnostics.AlignedByClock,
    analysis_diagnostics.LogTransformed,
    analysis_diagnostics.SqrtTransformed,
    analysis_diagnostics.ConstantVariablesDropped,
    analysis_diagnostics.CollinearVariablesDropped,
)


class _CitationFields(dict[str, object]):
    """Format fields that number each missing key as a reference, in order of first citation."""

    references: Mapping[str, str]

    def __missing__(self, name: str) -> object:
        return self.setdefault(name, f"[{len(self.cited_references) + 1}]")

    @property
    def cited_references(self) -> list[str]:
        """The cited entries of `references`, in citation order."""
        return [self.references[name] for name in self if name in self.references]


def build_methods_section(bundle: ExportBundle) -> tuple[str, list[str]]:
    """Return the methods paragraph and the references that it cites by number."""
    clustering = bundle.clustering
    settings, basis_labels = (
        clustering.settings,
        vars(SETTING_DECLARATIONS["basis_kind"].domain)["labels"],
    )
    fields = _CitationFields(
        vars(settings),
        release=version("curvekin"),
        members=format_subject_count(bundle.cohort, len(clustering.members)),
        variables=join_items(map(format_label, clustering.problem.indicators)),
        basis_kind=_(basis_labels[settings.basis_kind]),
    )
    fields.references = {**REFERENCES, **clustering.method_spec.references}
    return join_sentences(_iter_method_sentences(bundle, fields)), fields.cited_references


def _iter_method_sentences(bundle: ExportBundle, fields: _CitationFields) -> Iterator[str]:
    clustering = bundle.clustering
    settings, method = clustering.settings, clustering.method_spec
    yield _("Curvekin {release} grouped {members} on {variables}.").format_map(fields)
    yield from (
        format_message(diagnostic)
        for diagnostic_type in _PREPROCESSING_DIAGNOSTICS
        for diagnostic in clustering.diagnostics
        if type(diagnostic) is diagnostic_type
    )
    for diagnostic in (
        diagnostic
        for diagnostic in clustering.diagnostics
        if isinstance(diagnostic, analysis_diagnostics.MissingValuesImputed)
    ):
        reference = IMPUTERS[diagnostic.filler].reference
        citation = f" {fields[reference]}" if reference else ""
        yield _("Gaps, {share:.0%} of the values, were filled first ({filler}).").format(
            share=diagnostic.share, filler=format_imputer_name(diagnostic.filler) + citation
        )
    if settings.scale == "subject":
        yield _("Each subject’s curves were standardised alone, which leaves only their shape.")
    else:
        yield _("Each variable was standardised over the whole cohort.")
    yield _(method.description).format_map(fields)
    for name, sentence in method.deviations.items():
        if getattr(settings, name) == "default":
            yield _(sentence)
    yield _describe_k_selection(clustering, bundle.requested_settings.k).format_map(fields)
    yield _(
        "Gaps were sought by tests for a valley and for separation between neighbouring groups, "
        "and by the dip test {dip}."
    ).format_map(fields)
    if clustering.k > 1:
        yield _(
            "A group’s stability is its mean Jaccard overlap with its counterpart when random two "
            "thirds of the subjects are grouped again {hennig}."
        ).format_map(fields)
    if clustering.validation and clustering.validation.associations:
        yield _(
            "Attributes were set against the groups by Cramér’s V or the rank ε, with permutation "
            "tests and control of the false discovery rate {fdr}."
        ).format_map(fields)
    yield _("The random seed was {seed}.").format_map(fields)
    if clustering.zongqi:
        sentence = _("The groups were named by the zongqi pattern of Gao and others {gao_yi}.")
        yield sentence.format_map(fields)
    if bundle.squad:
        yield _(VO2PEAK_METHOD)
        yield _(
            "Ventilatory thresholds were suggested from several criteria, the V-slope {beaver} "
            "among them."
        ).format_map(fields)


def _describe_k_selection(clustering: ClusteringResult, requested_k: int | None) -> str:
    if requested_k is not None:
        return _("K was set to {k}.")
    diagnostic_types = set(map(type, clustering.diagnostics))
    if analysis_diagnostics.ZongqiOverridesK in diagnostic_types:
        return _("K was set to {k} for the zongqi reading.")
    if diagnostic_types & {
        analysis_diagnostics.AllSubjectsIdentical,
        analysis_diagnostics.OnlyTwoSubjects,
    }:
        return _("These data allow only one group.")
    return _(clustering.model.describe_k_selection(clustering).description)
