"""Running beside k8gb, and moving from it."""
