"""The options of `gslbdns simulate`."""
