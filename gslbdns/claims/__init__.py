"""From a cluster's objects to its claims on hosts."""
