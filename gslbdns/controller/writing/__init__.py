"""Compares the planners' plans with the cluster, and writes the difference as the leader."""
