"""Parsers for cell values: numbers, dates, times and units."""
