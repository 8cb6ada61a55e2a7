"""State that survives a restart: the state file, and two ConfigMaps in the cluster."""
