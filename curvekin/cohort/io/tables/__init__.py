"""Parsing of generic tables in long or wide format, with inference of column roles."""
