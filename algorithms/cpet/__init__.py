"""Signal processing and metrics for one cardiopulmonary exercise test (CPET)."""
