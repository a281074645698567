"""Preprocessing and quality checks for cardiopulmonary exercise tests (CPET)."""
