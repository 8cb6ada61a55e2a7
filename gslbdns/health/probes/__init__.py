"""Runs probes over the network, and resolves load balancers' hostnames."""
