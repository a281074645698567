"""Optional distributed execution of tasks on a TLS-secured Dask cluster."""
