"""Judges every answer of a real fleet under load and faults. See docs/contributing/soak.md."""
