"""Kubernetes objects, from the API or from a directory."""
