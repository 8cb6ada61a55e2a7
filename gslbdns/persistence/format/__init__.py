"""The formats of the ledger and hosts ConfigMaps. No I/O."""
