"""How commands query running replicas: over HTTP, or by Traces in the Kubernetes API."""
