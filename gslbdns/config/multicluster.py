"""Settings of multi-cluster services."""

from typing import Literal

from gslbdns.config.section import Endpoint, Name, Section, Ttl
from gslbdns.model.fault import BadValueError
from gslbdns.model.names import is_within

CLUSTERSET_DOMAIN = "clusterset.local"


class MulticlusterConfig(Section, frozen=True):
    cluster_local: bool = False
    """Also publish imports under `clusterDomain`."""
    cluster_domain: Name = "cluster.local"
    cluster_name: Name | None = None
    """This cluster's name in Karmada or another producer of imports, if it is not the tag."""
    ttl: Ttl = 5
    objects: bool = False
    """Also create Services and EndpointSlices, so that imports resolve under their own names."""
    export: bool = False
    """Send ServiceExports to the fleet's peers, and import theirs."""
    network: Literal["Flat", "LoadBalancer"] = "Flat"
    """Whether this cluster exports pod addresses or the Service's load balancer."""
    resolvers: tuple[Endpoint, ...] = ()
    """The cluster's DNS, queried to verify overrides. In a pod, the default is the pod's."""

    def __post_init__(self) -> None:
        domain = self.cluster_domain
        if is_within(domain, CLUSTERSET_DOMAIN) or is_within(CLUSTERSET_DOMAIN, domain):
            raise BadValueError(
                f"clusterDomain {domain!r} overlaps {CLUSTERSET_DOMAIN}",
                "give the kubelet's cluster domain, such as cluster.local",
            )
