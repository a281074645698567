"""Per-session result cache, stored in Redis, on disk or in memory."""
