"""The store over the Kubernetes API."""
