"""`gslbdns demo`: a fleet of real replicas on this machine, to break and mend."""
