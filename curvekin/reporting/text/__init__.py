"""Localized descriptions of analysis results, and the export tables that contain them."""
