"""The method `sparse`: James and Sugar's mixture model for sparsely sampled curves."""
