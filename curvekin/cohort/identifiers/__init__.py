"""Detection of numeric columns that hold identifiers instead of measurements."""
