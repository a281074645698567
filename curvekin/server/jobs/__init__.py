"""Background jobs, fair-share scheduling of their tasks, and memory quotas."""
