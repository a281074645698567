"""Loading of a spec's uploads into a cohort."""
