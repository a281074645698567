"""Numerical algorithms that take NumPy arrays and return arrays or frozen dataclasses."""
