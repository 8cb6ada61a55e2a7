"""`gslbdns top`: reads the resource metrics of many clusters at once."""
