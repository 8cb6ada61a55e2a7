"""Runs a fleet in virtual time, to see what it would answer."""
