"""The servers that gslbdns is measured beside, and the load that is put on all of them."""
