"""Prints, verifies and applies the parent zone's NS and glue records."""
