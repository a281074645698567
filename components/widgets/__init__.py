"""Reusable controls and elements of the pages."""
