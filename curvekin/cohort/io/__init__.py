"""File readers: archives, encodings, workbooks, metabolic cart exports and generic tables."""
