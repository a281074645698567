"""The Squad page: screening and ranking of exercise tests."""
