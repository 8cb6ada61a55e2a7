"""Parses YAML and JSON files, and converts the result into typed values."""
