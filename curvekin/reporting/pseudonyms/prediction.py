"""Pseudonymization of the predictions for new subjects."""

from dataclasses import replace

from curvekin.analyses.prediction.pipeline import PredictionResult
from curvekin.reporting.pseudonyms.mapping import PseudonymMap


def pseudonymize_prediction(
    prediction: PredictionResult, pseudonyms: PseudonymMap
) -> PredictionResult:
    """Pseudonymize `predictions` only, for the export table. `new_subjects` keeps real names."""
    predictions = (
        replace(
            subject_prediction,
            subject=pseudonyms.by_new_subject[subject_prediction.subject],
            diagnostics=pseudonyms.redact_diagnostics(subject_prediction.diagnostics),
        )
        for subject_prediction in prediction.predictions
    )
    return replace(prediction, predictions=tuple(predictions))
