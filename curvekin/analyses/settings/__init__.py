"""Declarations of the analysis settings, shared by the page, the command line and the API."""
