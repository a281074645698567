"""gettext templates for diagnostics, keyed by diagnostic type."""
