"""The formats in which a resolver's ledger and hosts are kept in the cluster. No I/O."""
