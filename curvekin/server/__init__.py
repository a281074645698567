"""Multi-user back end of the dashboard: sessions, storage, caching, jobs, quotas and HTTP."""
