"""Cluster descriptions: distinguishing features, attribute associations and zongqi categories."""
