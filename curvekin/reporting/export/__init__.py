"""Exported files: CSV tables, `summary.json`, the Excel workbook and the registry of downloads."""
