"""A directory of manifests as a store."""

from gslbdns.kube.directory.store import DirectoryStore, read_directory, read_manifests

__all__ = ["DirectoryStore", "read_directory", "read_manifests"]
