"""The Subject page: results for one subject or athlete."""
