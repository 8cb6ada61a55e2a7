"""`gslbdns compare`: whether two nameservers give the same answers."""
