"""The Groups page: clustering results, their validation, comparison and prediction."""
