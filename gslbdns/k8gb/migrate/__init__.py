"""`gslbdns migrate`, which converts k8gb's Helm values and protects its CRDs."""
