"""Pseudonymization of exports: subject codes, the column policy and redaction of free text."""
