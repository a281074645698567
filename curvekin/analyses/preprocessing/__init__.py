"""Preprocessing of a loaded cohort, and per-subject data quality flags."""
