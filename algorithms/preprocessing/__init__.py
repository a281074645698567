"""Preprocessing of series: scaling, binning, masking, artifact removal and threshold points."""
