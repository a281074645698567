"""Cohort transformations: filtering, cleaning, time alignment and resampling."""
