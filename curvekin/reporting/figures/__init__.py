"""Plotly figures as plain dictionaries, since validation takes longer than a redraw."""
