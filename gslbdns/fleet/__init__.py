"""Reports, their replication between replicas, and the transport that carries them."""
