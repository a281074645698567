"""Readers for metabolic cart exports, one module per manufacturer."""
