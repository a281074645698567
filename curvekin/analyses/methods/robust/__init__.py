"""The method `robust`: clustering of panel data by an MCD-based composite score."""
