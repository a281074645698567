"""Localization: gettext catalogs, locale-aware punctuation and formatting of diagnostics."""
