"""On-disk session directories, uploads and disk quotas."""
