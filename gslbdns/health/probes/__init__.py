"""Checks of sites, and lookups of load balancers' names."""
