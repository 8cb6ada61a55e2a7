"""Shares the zones with clusters that still run k8gb."""
