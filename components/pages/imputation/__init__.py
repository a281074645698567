"""The Gaps page: imputation of missing values, and evaluation of the imputers."""
