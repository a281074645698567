"""Robust clustering of `[subject, time, variable]` panel data (Tang and Deng)."""
