"""Signed zones: their keys, what the fleet offers the parent, and the steps of a rollover."""
