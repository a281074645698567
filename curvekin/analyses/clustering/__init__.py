"""The clustering pipeline, and the steps that several clustering methods share."""
