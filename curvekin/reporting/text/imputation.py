"""Text for imputation results: the headline, the imputer selection and the masking errors."""

import math

import numpy as np

from curvekin.algorithms.imputation.base import ImputationResult
from curvekin.analyses.imputation.evaluation import MaskingExperiment
from curvekin.analyses.imputation.pipeline import ImputedCohort
from curvekin.analyses.imputation.registry import IMPUTERS
from curvekin.cohort.model import Variable
from curvekin.reporting.i18n.data_labels import translate_data_term
from curvekin.reporting.i18n.formatting import (
    format_label,
    format_significant,
    format_truncated_list,
)
from curvekin.reporting.i18n.punctuation import get_sentence_separator, join_sentences
from curvekin.reporting.i18n.translation import _


def format_imputer_name(method: str) -> str:
    """Return the localized label of the imputer named `method`."""
    return _(IMPUTERS[method].label)


def format_imputation_headline(imputed: ImputedCohort) -> str:
    """Return a headline with the number of imputed values and the imputer."""
    cohort = imputed.cohort
    if not cohort.imputed_mask.any():
        return _("There are no blanks to fill")
    return _("{filled:,} of {values:,} values filled ({filler})").format(
        filled=cohort.imputed_mask.sum(),
        values=np.isfinite(cohort.values).sum(),
        filler=format_imputer_name(imputed.imputation.method),
    )


def explain_imputer_selection(imputation: ImputationResult) -> str:
    """Explain the automatic imputer selection. Return an empty string if the user chose it."""
    if (selection := imputation.selection) is None or not selection.errors:
        return ""
    sentences = [
        _("Of {tried} methods, it did best on {hidden:,} readings hidden like the real gaps.")
    ]
    if selection.insignificantly_better:
        sentences = [
            _("Of {tried} methods, none clearly did better on {hidden:,} hidden readings.")
        ]
    if selection.skipped:
        sentences.append(_("Too slow to try at this size: {skipped}."))
    skipped = format_truncated_list(
        list(map(format_imputer_name, selection.skipped)), len(selection.skipped)
    )
    return join_sentences(sentences).format(
        tried=len(selection.errors), hidden=selection.holdout_count, skipped=skipped
    )


def describe_imputation_errors(
    experiment: MaskingExperiment, variable: Variable, percent: int
) -> str:
    """Report RMSE, MAE and interval coverage of `variable` with `percent`% of it masked."""
    variable_index = experiment.imputed.incomplete.variables.index(variable)
    if math.isnan(experiment.errors.rmse[variable_index]):
        return _("{variable} has too few readings to remove any.").format(
            variable=format_label(variable.name)
        )
    sentence = _(
        "With a further {percent}% removed, {variable} is restored with an RMSE of {rmse} and an "
        "MAE of {mae}."
    )
    rmse, mae = (
        f"{format_significant(errors[variable_index])} {translate_data_term(variable.unit)}".strip()
        for errors in vars(experiment.errors).values()
    )
    description = sentence.format(
        percent=percent, variable=format_label(variable.name), rmse=rmse, mae=mae
    )
    if experiment.coverage is not None:
        description += get_sentence_separator() + _("The 95% intervals hold {share:.0%}.").format(
            share=experiment.coverage[variable_index]
        )
    return description
