"""Measurements, each beside its peer or its target. See docs/reference/benchmarks.md."""
