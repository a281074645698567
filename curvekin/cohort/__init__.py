"""The cohort data model, with file readers, merging, preprocessing and synthetic datasets."""
