"""Conversion of analysis results into localized text, figures and files, for every interface."""
