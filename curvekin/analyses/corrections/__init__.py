"""Manual corrections: validation, and binding to stable subject identifiers."""
