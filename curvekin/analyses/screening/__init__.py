"""Screening of a squad's cardiopulmonary exercise tests: per-test measures, ranks and tiers."""
