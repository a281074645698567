"""Clustering algorithms: Ward, k-means, Gaussian mixtures and multi-view spectral consensus."""
