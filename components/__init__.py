"""The dashboard's pages, controls and Dash callbacks."""
