"""Generators of the synthetic example cohorts."""
