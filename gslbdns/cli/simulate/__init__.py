"""`gslbdns simulate`: runs a fleet in virtual time, to predict its answers."""
