"""The large fleet in which `scale`, `steady` and `mesh` measure one replica."""
