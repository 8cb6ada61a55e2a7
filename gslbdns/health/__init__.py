"""Probes, votes and ranks: the evidence that a site is up, for hosts and exports alike."""
