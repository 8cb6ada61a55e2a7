"""Multi-cluster services (KEP-1645): serves ServiceImports, and imports the fleet's exports."""
