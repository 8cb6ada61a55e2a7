"""Planners: which objects should exist, and what their status should say."""
