"""Planners compute which objects should exist, and what their statuses should be."""
