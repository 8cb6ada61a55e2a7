"""Decides a host's answer from its sites and settings, and explains the decision."""
