"""`gslbdns demo`: a fleet of real replicas on this machine, in which the user causes outages."""
