"""`MESSAGES`: the message template of every diagnostic type."""

from curvekin.reporting.messages import (
    analysis,
    archive,
    export,
    models,
    prediction,
    preprocessing,
    reading,
    screening,
)

MESSAGES = (
    reading.MESSAGES
    | preprocessing.MESSAGES
    | analysis.MESSAGES
    | screening.MESSAGES
    | models.MESSAGES
    | prediction.MESSAGES
    | archive.MESSAGES
    | export.MESSAGES
)
