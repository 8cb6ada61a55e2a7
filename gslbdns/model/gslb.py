"""One Gslb's hosts and notices, as derived from this cluster's objects."""

from gslbdns.model.entries import Site
from gslbdns.model.fault import Notice
from gslbdns.model.objects import Key
from gslbdns.model.value import Value


class HostView(Value, frozen=True):
    host: str
    site: Site
    claimed: bool
    """False if the host is outside the zones, is forbidden, or belongs to an older claim."""


class GslbView(Value, frozen=True):
    key: Key
    """A Gslb of any group, or an Ingress that opted in and has no Gslb yet."""
    generation: int = 0
    hosts: tuple[HostView, ...] = ()
    addresses: tuple[str, ...] = ()
    notices: tuple[Notice, ...] = ()
    superseded_by: Key | None = None
    """The Gslb of the same name, in another API group, that is used instead of this one."""
    targets_only: bool = False
    """All the Gslb's sites are outside Kubernetes, so each host's `site` is empty."""
