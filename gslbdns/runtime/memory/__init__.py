"""Keeps a resolver's ledger and hosts in its cluster, so that they outlive its pods."""
