"""Merging of parsed files into one cohort. The entry point is `pipeline.merge_files`."""
