"""Imputation of a cohort's missing values, and evaluation of the imputers."""
