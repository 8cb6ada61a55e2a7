"""Reads from Submariner's Gateways which clusters this one has a tunnel to."""

from collections.abc import Collection

from msgspec import field

from gslbdns.kube.objects.raw import RawObject
from gslbdns.model.value import Value
from gslbdns.multicluster.objects import family_of

SUBMARINER_NAMESPACE = "submariner-operator"


class _Endpoint(Value, frozen=True):
    cluster_id: str = field(default="", name="cluster_id")


class _Connection(Value, frozen=True):
    status: str = ""
    endpoint: _Endpoint = _Endpoint()
    using_ip: str = field(default="", name="usingIP")

    @property
    def family(self) -> str:
        """Empty if the Gateway does not say."""
        return self.using_ip and family_of(self.using_ip)


class _GatewayStatus(Value, frozen=True):
    ha_status: str = ""
    local_endpoint: _Endpoint = _Endpoint()
    connections: tuple[_Connection, ...] | None = None


class Tunnels(Value, frozen=True):
    local_cluster: str
    """Submariner's id of this cluster. Empty if the Gateway does not say."""
    connections: frozenset[tuple[str, str, bool]]
    """Each tunnel's cluster, its IP family if that is known, and whether it is up."""

    def reach(self, cluster: str, family: str) -> bool:
        """A dual-stack cluster has a tunnel for each family. An only tunnel carries both."""
        states = [(carried, up) for to, carried, up in self.connections if to == cluster]
        of_family = [up for carried, up in states if carried == family]
        return any(of_family or (up for _, up in states))


class SubmarinerGateway(Value, frozen=True):
    active: bool
    updated: int
    """Unix time, which the gateway's pod renews every five seconds."""
    tunnels: Tunnels


def parse_gateway(raw: RawObject) -> SubmarinerGateway | None:
    """None for a Gateway that has no status yet."""
    status = raw.foreign("status", _GatewayStatus)
    if status == _GatewayStatus():
        return None
    active = status.ha_status == "active"
    connections = frozenset(
        (each.endpoint.cluster_id.lower(), each.family, each.status == "connected")
        for each in status.connections or ()
        if active
    )
    stamp = raw.metadata.annotations.get("update-timestamp", "")
    tunnels = Tunnels(status.local_endpoint.cluster_id.lower(), connections)
    return SubmarinerGateway(active, int(stamp) if stamp.isdecimal() else 0, tunnels)


def tunnels_of(gateways: Collection[SubmarinerGateway]) -> Tunnels | None:
    """None without a Gateway, as where Submariner only discovers services over another network.

    A dead node's Gateway reads as active until its successor deletes it, so the newest counts.
    """
    if not gateways:
        return None
    newest = max((each.active, each.updated) for each in gateways)
    current = [each.tunnels for each in gateways if (each.active, each.updated) == newest]
    return Tunnels(
        max(each.local_cluster for each in current),
        frozenset().union(*(each.connections for each in current)),
    )
