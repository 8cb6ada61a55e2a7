"""Elects each exclusive host's active site, and leases the right to answer it. No I/O.

The clusters replicate one value, `Assignments`, by Paxos with Raft's joint consensus (Ongaro, 2014)
and no log: each version is the whole state. Messages are entries in the replicas' reports.
"""
