"""The fleet's time limits, in seconds. Replicas of one fleet must agree on them."""

HEARTBEAT = 0.5
SILENT = 1.5
"""A cluster that nobody has heard for this long has its sites probed."""
LOST = 4.0
"""And now they are dropped, unless the probes pass."""
BARE_TCP_HOLDS = 300.0
"""How long an open port alone keeps a lost cluster's site."""
START = 5.0
"""How long a new replica waits for its source and its peers."""
ARRIVAL = 30.0
"""And how long for a large report that a peer is already sending."""
SETTLE = 2.0
"""After links return, how long a replica's view may still be catching up."""
FORGET_AFTER = 30 * 86400
"""An ended drain or hold is repeated for this long, to overrule a cluster that missed its end."""
