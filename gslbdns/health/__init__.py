"""Probes, votes and ranks: what shows that a site serves, for hosts and exports alike."""
