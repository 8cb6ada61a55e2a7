"""Measurements, each beside its baseline or its target. See docs/reference/benchmarks.md."""
