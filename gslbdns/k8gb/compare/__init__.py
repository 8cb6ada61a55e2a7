"""`gslbdns compare`, which checks whether two nameservers give the same answers."""
