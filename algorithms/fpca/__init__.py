"""Functional principal component analysis of sparse curves."""
