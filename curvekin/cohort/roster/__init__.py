"""Rosters: tables of subject attributes that are joined to a cohort."""
