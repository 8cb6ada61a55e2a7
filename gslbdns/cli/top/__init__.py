"""Reads the resource metrics of many clusters at once."""
