"""Cluster validation: separation, resampling stability and sensitivity to missing data."""
