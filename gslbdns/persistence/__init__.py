"""What outlives a pod: the state file, and the ConfigMaps kept in the cluster."""
