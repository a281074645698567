"""The method `shape`, and the per-subject inspection of its steps."""
