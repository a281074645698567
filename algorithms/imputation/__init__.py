"""Missing-value imputation for curves.

`base` defines the shared types. Each imputer is an `Imputer` object in its own module, registered
in `curvekin.analyses.imputation.registry`.
"""
