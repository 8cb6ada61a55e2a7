"""`gslbdns migrate`: k8gb's Helm values as ours, and keeping its CRDs."""
