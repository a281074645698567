"""Gaussian process imputation."""
