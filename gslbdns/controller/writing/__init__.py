"""The one writer: compares plans with the cluster, and applies the difference."""
