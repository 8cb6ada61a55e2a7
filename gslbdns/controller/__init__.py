"""Writes status, Events and owned objects to the cluster."""
