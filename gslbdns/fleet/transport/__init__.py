"""The mutual-TLS WebSockets that carry the fleet's protocol, and their credentials."""
