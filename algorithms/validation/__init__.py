"""Cluster validation: agreement, separation, stability and effect sizes."""
