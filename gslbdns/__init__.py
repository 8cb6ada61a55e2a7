"""A global load-balancing nameserver for Kubernetes."""

__version__ = "0.2.0"
