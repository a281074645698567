"""Page builders, each of which turns a `ViewRequest` into a `PageLayout`."""
