"""The Data page: uploaded files, column roles, subjects and preprocessing."""
