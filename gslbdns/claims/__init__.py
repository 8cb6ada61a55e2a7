"""Turns a cluster's Kubernetes objects into its claims on hosts."""
