"""Pairwise distances between series."""
